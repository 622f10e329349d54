#include "backend/cuda/residence.h"

#include <utility>

#include "base/fail.h"
#include "base/system.h"

namespace sayso::cuda {
namespace {

Index size_of(std::span<Residence::Block* const> blocks) {
  Index size = 0;
  for (const Residence::Block* block : blocks) size += block->size;
  return size;
}

}  // namespace

Index Residence::Block::add(StoredBytes piece) {
  constexpr Index kAlignment = 256;  // what cuBLASLt takes for granted
  pieces.emplace_back(size, piece);
  size += round_up(piece.size(), kAlignment);
  return pieces.back().first;
}

Index Residence::pending_bytes() const {
  Index bytes = 0;
  for (std::size_t i = uploaded_; i < blocks_.size(); ++i) bytes += blocks_[i].size;
  return bytes;
}

// Picks the blocks to offload to host memory, and takes them out of `blocks`.
std::vector<Residence::Block*> Residence::choose_for_host(std::vector<Block*>& blocks) const {
  const Index room = memory_.room();
  const Index for_passes = std::min<Index>(room / 16, 64 << 20);  // for per-pass uploads
  Index excess = size_of(blocks) - (streams_all_ ? 0 : room - for_passes);
  std::vector<Block*> chosen;
  const auto choose = [&](const auto& wanted) {
    std::vector<Block*> rest;
    for (Block* block : blocks) (wanted(*block) ? chosen : rest).push_back(block);
    blocks = rest;
  };
  std::ranges::stable_sort(blocks, std::greater(),
                           [](const Block* block) { return block->is_table ? block->size : 0; });
  choose([&](const Block& block) {
    const bool too_large_to_stage = block.size > room / 3;
    if (!(block.is_table || too_large_to_stage) || excess <= 0) return false;
    excess -= block.size;
    return true;
  });
  if (excess <= 0 || blocks.empty()) return chosen;

  // Streamed blocks are spread over the layers, so that their copies overlap with compute.
  const Index stage = std::ranges::max(blocks, {}, &Block::size)->size;
  const double share =
      static_cast<double>(excess + 2 * stage) / static_cast<double>(size_of(blocks));
  double owed = 0;
  choose([&](Block& block) {
    owed += share * static_cast<double>(block.size);
    block.streamed = owed > 0;
    if (block.streamed) owed -= static_cast<double>(block.size);
    return block.streamed;
  });
  return chosen;
}

// All share one allocation, since the GPU rounds each up to megabytes.
void Residence::move_in(std::span<Block* const> blocks, Gpu::Memory where) {
  const Index size = size_of(blocks);
  if (size == 0) return;
  const bool on_host = where == Gpu::Memory::host;
  std::byte* at =
      homes_
          .emplace_back(on_host ? Buffer{gpu_.allocate(size, where), size} : memory_.allocate(size))
          .data();
  for (Block* block : blocks) {
    for (const auto& [offset, piece] : std::exchange(block->pieces, {}))
      gpu_.upload(Bytes(piece.read(), piece.size()), at + offset);
    block->home = std::exchange(at, at + block->size);
  }
}

Index Residence::upload_weights() {
  if (uploaded_ == blocks_.size()) return host_bytes_;
  std::vector<Block*> resident;
  for (; uploaded_ < blocks_.size(); ++uploaded_) resident.push_back(&blocks_[uploaded_]);
  const std::vector<Block*> on_host = choose_for_host(resident);
  if (size_of(on_host) > usable_memory() / 4 * 3) {  // pinned pages can never be swapped out
    fail(ErrorCode::unavailable,
         "{} MiB of weights fit neither on the GPU nor in the host's memory; use `device` cpu",
         size_of(on_host) >> 20);
  }
  for (Block* block : on_host) {
    if (!block->streamed) continue;
    for (Buffer& stage : stages_) memory_.at_least<std::byte>(block->size, stage);
    arriving_ = last_ = nullptr;
  }
  move_in(resident, Gpu::Memory::device);
  move_in(on_host, Gpu::Memory::host);
  return host_bytes_ += size_of(on_host);
}

void Residence::start_copy(const Block& block) {
  gpu_.copy_ahead(Bytes(block.home, block.size), stages_[0].data());
  arriving_ = &block;
}

// A model uses its weights in much the same order every time, so the last pass tells what is next.
const std::byte* Residence::fetch(Block& block) {
  if (!block.streamed) return block.home;
  if (last_ == &block) return stages_[1].data();
  if (arriving_ != &block) start_copy(block);
  gpu_.await_copies();
  std::swap(stages_[0], stages_[1]);
  arriving_ = nullptr;
  if (last_ != nullptr) last_->followed_by = &block;
  last_ = &block;
  if (block.followed_by != nullptr) start_copy(*block.followed_by);
  return stages_[1].data();
}

}  // namespace sayso::cuda
