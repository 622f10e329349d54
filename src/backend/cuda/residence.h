#pragma once

#include <deque>

#include "backend/cuda/memory.h"
#include "base/stored.h"

namespace sayso::cuda {

// Decides where weights live. Those that do not fit on the GPU stay in the host's memory, and each
// is streamed in while the one before it is being used.
class Residence {
 public:
  // Weights that are used together.
  struct Block {
    // A pass reads few rows of an embedding table, so it is offloaded first and never streamed.
    bool is_table;
    std::vector<std::pair<Index, StoredBytes>> pieces = {};  // with their offsets, until uploaded
    Index size = 0;
    const std::byte* home = nullptr;  // kernels can always read it there
    bool streamed = false;
    Block* followed_by = nullptr;  // the streamed block that came next in the last pass

    Index add(StoredBytes piece);  // returns its offset
  };

  Residence(Gpu& gpu, Memory& memory, bool streams_all)
      : gpu_(gpu), memory_(memory), streams_all_(streams_all) {}

  Block& add_block(bool is_table = false) { return blocks_.emplace_back(Block{is_table}); }
  [[nodiscard]] Index pending_bytes() const;
  // Places new blocks in device or host memory. Returns all bytes that are on the host.
  Index upload_weights();

  // Streams the block in if need be. The pointer is valid for work queued before the next call.
  const std::byte* fetch(Block& block);

 private:
  [[nodiscard]] std::vector<Block*> choose_for_host(std::vector<Block*>& blocks) const;
  void move_in(std::span<Block* const> blocks, Gpu::Memory where);
  void start_copy(const Block& block);

  Gpu& gpu_;
  Memory& memory_;
  bool streams_all_;
  std::deque<Block> blocks_;
  std::size_t uploaded_ = 0;
  std::vector<Buffer> homes_;
  Index host_bytes_ = 0;

  Buffer stages_[2];                 // double buffer: [0] is being filled, [1] is in use
  const Block* arriving_ = nullptr;  // in stages_[0]
  Block* last_ = nullptr;            // of the streamed ones
};

}  // namespace sayso::cuda
