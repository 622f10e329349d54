#pragma once

#include "backend/cuda/residence.h"
#include "backend/rows_in_play.h"
#include "backend/specs.h"
#include "backend/weight_cache.h"

namespace sayso::cuda {

constexpr View view_of(Matrix matrix) {
  return {matrix.data, Format::f32, matrix.width};
}

constexpr Range range_of(Bounds bounds) {
  return {bounds.low, bounds.high};
}

// Adds the tensor to a block. The result needs the block's address before it is used.
inline Stored add_tensor(const Tensor& tensor, Residence::Block& block) {
  return {nullptr, block.add(tensor.data), tensor.row_bytes(), tensor.width, tensor.type->gguf_id};
}

// What all operations of one back end share.
struct Workspace : RowsInPlay {
  std::unique_ptr<Gpu> gpu;
  Index max_rows;
  int threads;         // of the host
  WeightCache* cache;  // without one, everything is float32
  Memory memory;
  Residence residence;
  Buffer inputs = {};  // scratch: a matmul's input,
  Buffer sums = {};    // its output,
  Buffer spare = {};   // and anything between
  Buffer routes = {};  // expert routing
  Buffer lists[2] = {};
  const RowInfo* row_infos = nullptr;  // by active row

  [[nodiscard]] bool exact() const { return cache == nullptr; }

  // Operands for the tensor cores: padded fp16, or float32 at full precision.
  [[nodiscard]] Format format() const { return exact() ? Format::f32 : Format::f16; }
  View operands(Buffer& scratch, Index rows, Index width) const {
    const Index pitch = round_up(width, kDepthStep);
    return {memory.at_least<std::byte>(rows * pitch * size_of(format()), scratch), format(), pitch};
  }
  Matrix matrix(Buffer& scratch, Index rows, Index width) const {
    return {memory.at_least(rows * width, scratch), width};
  }
  RmsNorm on_gpu(const Norm& norm) { return {memory.constant(norm.gains), norm.epsilon}; }

  void launch(const Kernel& kernel, Grid grid) const {
    if (grid.x * grid.y * grid.z > 0) gpu->launch(kernel, grid);
  }
  void for_each_row(const Kernel& kernel, Index parts = 1) const {
    launch(kernel, {row_count(), parts});
  }
  void upload(std::span<const float> from, void* to) const { gpu->upload(std::as_bytes(from), to); }
  void download(const void* from, std::span<float> to) const {
    gpu->download(from, std::as_writable_bytes(to));
  }

  // norm(in), clamped, in `spare`.
  Matrix normalised(Matrix in, const Norm& norm, Bounds bounds = {}) {
    const Matrix out = matrix(spare, row_count(), in.width);
    for_each_row(Normalise{in, out, in.width, on_gpu(norm), nullptr, range_of(bounds)});
    return out;
  }
  void multiply(const StoredProduct& product) const {
    launch(product, {ceil_div(product.row_count, kTile), ceil_div(product.outputs, kTile)});
  }
  void finish(const Finish& finish, Index rows) const {
    launch(finish, {rows, ceil_div(finish.out.width, Finish::kColumns)});
  }
};

}  // namespace sayso::cuda
