#pragma once

#include <string>
#include <vector>

#include "base/stored.h"
#include "checkpoint/weight_type.h"

namespace sayso {

// A view of stored values as [rows, width]. A vector is one row.
struct Tensor {
  std::string name;
  const WeightType* type = nullptr;
  Index rows = 0;
  Index width = 0;
  StoredBytes data;

  [[nodiscard]] Index row_bytes() const { return width / type->block_values * type->block_bytes; }
  // See StoredBytes::read.
  [[nodiscard]] const std::byte* read_rows(Index first, Index count) const {
    return data.part(first * row_bytes(), count * row_bytes()).read();
  }
  void decode_row(Index row, float* out) const;
  // These rows as a tensor of their own, with a name of its own.
  [[nodiscard]] Tensor slice(Index first, Index count) const;
  [[nodiscard]] std::vector<float> decode() const;
};

// Views the start of `available` as a tensor. `shape` lists the contiguous dimension last. Throws
// if the shape is impossible or the bytes run out.
Tensor view_tensor(std::string name, const WeightType& type, std::span<const std::uint64_t> shape,
                   StoredBytes available);

// Throws if any value is NaN or infinite.
void check_finite(const Tensor& tensor, int threads);

}  // namespace sayso
