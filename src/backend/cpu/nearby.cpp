#include "backend/cpu/nearby.h"

#include <cmath>

namespace sayso::cpu {

void attend_nearby(const Workspace& workspace, const NearbySpec& spec, const Matrix& keys,
                   const Matrix& values, const Matrix& queries, Matrix& out) {
  const Index dim = out.width / spec.heads;
  const Index padded = round_up(dim, kWidthStep);
  for_each_row(workspace, [&](Index row, float* scratch) {
    const Index seen = std::min(row + 1, std::ssize(spec.distance_keys) / out.width);
    float* query = scratch;       // [padded]
    float* key = query + padded;  // likewise
    std::fill_n(scratch, 2 * padded, 0.0F);
    std::fill_n(out.row(row), out.width, 0.0F);
    for (Index at = 0; at < out.width; at += dim) {
      for (Index i = 0; i < dim; ++i) query[i] = queries.row(row)[at + i] * spec.query_scales[i];
      float* mixed = out.row(row) + at;
      float total = 0;
      for (Index distance = 0; distance < seen; ++distance) {
        std::copy_n(&spec.distance_keys[distance * out.width + at], dim, key);
        add_scaled(keys.row(row - distance) + at, spec.key_scale, dim, key);
        float score = 0;
        workspace.kernels().multiply_f32(query, padded, 1, key, 1, padded, &score, 1);
        const float weight = std::exp(spec.cap * std::tanh(score / spec.cap));  // the cap bounds it
        total += weight;
        add_scaled(values.row(row - distance) + at, weight, dim, mixed);
      }
      for (Index i = 0; i < dim; ++i) mixed[i] /= total;
    }
  });
}

void convolve(const Workspace& workspace, const ConvolutionSpec& spec, const Matrix& in,
              Matrix& out) {
  static constexpr float kNoBias[kPanel] = {};
  const Index taps = std::ssize(spec.filters) / in.width;
  for_each_row(workspace, [&](Index row, float* sums) {
    std::fill_n(sums, in.width, 0.0F);
    for (Index back = 0; back < std::min(taps, row + 1); ++back) {
      const float* filter = &spec.filters[(taps - 1 - back) * in.width];
      const float* x = in.row(row - back);
      for (Index i = 0; i < in.width; ++i) sums[i] += filter[i] * x[i];
    }
    workspace.normalise(spec.norm, sums, in.width, sums);
    Finish finish{};
    finish.bias = kNoBias;
    finish.activation = Activation::silu;
    for (Index at = 0; at < in.width; at += kPanel) {
      finish.out = out.row(row) + at;
      workspace.kernels().finish_f32(sums + at, 1, finish);
    }
  });
}

}  // namespace sayso::cpu
