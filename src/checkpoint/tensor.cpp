#include "checkpoint/tensor.h"

#include <atomic>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "base/parallel.h"

namespace sayso {

void Tensor::decode_row(Index row, float* out) const {
  type->decode(reinterpret_cast<const std::uint8_t*>(read_rows(row, 1)), width / type->block_values,
               out);
}

Tensor Tensor::slice(Index first, Index count) const {
  return {std::format("{} from {}", name, first), type, count, width,
          data.part(first * row_bytes(), count * row_bytes())};
}

std::vector<float> Tensor::decode() const {
  std::vector<float> values(rows * width);
  for (Index row = 0; row < rows; ++row) decode_row(row, &values[row * width]);
  return values;
}

Tensor view_tensor(std::string name, const WeightType& type, std::span<const std::uint64_t> shape,
                   StoredBytes available) {
  constexpr std::uint64_t kMostValues = std::uint64_t{1} << 48;  // so that no size can overflow
  std::uint64_t values = 1;
  for (const std::uint64_t extent : shape) {
    if (extent == 0 || extent > kMostValues / values) {
      fail(ErrorCode::bad_model, "tensor {} has an impossible shape", name);
    }
    values *= extent;
  }
  const auto width = static_cast<Index>(shape.empty() ? 1 : shape.back());
  if (width % type.block_values != 0) {
    fail(ErrorCode::bad_model, "tensor {} has rows of {} values, which do not fill {} blocks", name,
         width, type.name);
  }
  Tensor tensor{std::move(name), &type, static_cast<Index>(values) / width, width, {}};
  const Index size = tensor.rows * tensor.row_bytes();
  if (size > available.size()) {
    fail(ErrorCode::bad_model, "the file is cut off: tensor {} needs {} bytes, and {} are there",
         tensor.name, size, available.size());
  }
  tensor.data = available.part(0, size);
  return tensor;
}

void check_finite(const Tensor& tensor, int threads) {
  std::vector<float> scratch(threads * tensor.width);
  std::atomic<Index> bad_row = -1;
  for_each_item(threads, tensor.rows, [&](Index row, int thread) {
    float* values = &scratch[thread * tensor.width];
    tensor.decode_row(row, values);
    int finite = 1;
    for (Index i = 0; i < tensor.width; ++i) {
      finite &= static_cast<int>(std::abs(values[i]) <= std::numeric_limits<float>::max());
    }
    if (finite == 0) bad_row = row;
  });
  if (bad_row >= 0) {
    fail(ErrorCode::bad_model, "tensor {} holds a NaN or an infinity, in row {}", tensor.name,
         bad_row.load());
  }
}

}  // namespace sayso
