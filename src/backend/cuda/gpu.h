#pragma once

#include <memory>
#include <string>

#include "backend/cuda/kernels/kernels.h"

namespace sayso::cuda {

// sums[row][output] = rows[row] . weights[output], exactly. All sizes are multiples of kStep.
struct Int8Product {
  static constexpr Index kStep = 64;

  const std::int8_t* rows;
  Index row_count;
  const std::int8_t* weights;
  Index outputs;
  Index width;
  std::int32_t* sums;
};

// A queue of work on a GPU, which runs in order. This is all that the back end knows of CUDA.
class Gpu {
 public:
  enum class Memory { device, host };  // kernels can read both, the host's over PCIe

  virtual ~Gpu() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual Index free_bytes() const = 0;
  // Not cleared. Freeing waits for the work that is queued.
  virtual std::shared_ptr<std::byte> allocate(Index bytes, Memory memory) = 0;

  virtual void upload(Bytes from, void* to) = 0;  // `from` may change afterwards
  virtual void download(const void* from, std::span<std::byte> to) = 0;  // waits for it
  virtual void launch(const Kernel& kernel, Grid grid) = 0;
  virtual void multiply(const Int8Product& product) = 0;

  // Copies from Memory::host on a second stream: after the work so far, overlapping what follows.
  virtual void copy_ahead(Bytes from, void* to) = 0;
  virtual void await_copies() = 0;  // later work waits for those copies
};

// Whether this build has kernels, and this machine a driver and a GPU. Cheap when it has not.
bool has_gpu();

// Opens the first CUDA device. Throws with the reason if it cannot be used.
std::unique_ptr<Gpu> open_gpu();

}  // namespace sayso::cuda
