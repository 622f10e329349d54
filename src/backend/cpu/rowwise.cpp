#include "backend/cpu/rowwise.h"

#include <cmath>
#include <utility>

namespace sayso::cpu {
namespace {

void scale_by(float scale, Index count, float* x) {
  for (Index i = 0; i < count; ++i) x[i] *= scale;
}

}  // namespace

void import_rows(const Workspace& workspace, std::span<const float> values, Matrix& out) {
  for_each_row(workspace, [&](Index row, float* /*scratch*/) {
    std::copy_n(&values[row * out.width], out.width, out.row(row));
  });
}

void export_rows(const Workspace& workspace, const Matrix& in, std::span<float> values) {
  for_each_row(workspace, [&](Index row, float* /*scratch*/) {
    std::copy_n(in.row(row), in.width, &values[row * in.width]);
  });
}

void embed(const Workspace& workspace, const Tensor& table, const Lookup& lookup, Matrix& out) {
  for_each_row(workspace, [&](Index row, float* /*scratch*/) {
    if (lookup.yields_to_towers && !workspace.row(row).embedding.empty()) {
      std::ranges::copy(workspace.row(row).embedding, out.row(row));
      return;
    }
    decode_padded(workspace.kernels(), table,
                  workspace.row(row).token * lookup.stride + lookup.offset, out.row(row));
    if (lookup.scale != 1) scale_by(lookup.scale, out.width, out.row(row));
  });
}

// A band of rows goes through the table together, so that each token is decoded once for all.
void embed_beliefs(const Workspace& workspace, const Tensor& table, float scale, Matrix& out) {
  constexpr Index kBand = 32;
  constexpr float kNegligible = 1e-9F;  // all such tokens together stay far below the rounding
  for_each_item(workspace.threads, ceil_div(workspace.row_count(), kBand),
                [&](Index band, int thread) {
                  const Index first = band * kBand;
                  const Index end = std::min(first + kBand, workspace.row_count());
                  for (Index row = first; row < end; ++row)
                    std::fill_n(out.row(row), out.width, 0.0F);
                  float* decoded = workspace.per_thread.part(thread);
                  for (Index token = 0; token < table.rows; ++token) {
                    bool ready = false;
                    for (Index row = first; row < end; ++row) {
                      const std::span<const float> belief = workspace.row(row).belief;
                      if (belief.empty() || belief[token] < kNegligible) continue;
                      if (!std::exchange(ready, true))
                        decode_padded(workspace.kernels(), table, token, decoded);
                      add_scaled(decoded, belief[token] * scale, out.width, out.row(row));
                    }
                  }
                });
}

void add_positions(const Workspace& workspace, const Tensor& table, Matrix& sum) {
  for_each_row(workspace, [&](Index row, float* scratch) {
    table.decode_row(workspace.row(row).position, scratch);
    add_scaled(scratch, 1, sum.width, sum.row(row));
  });
}

void normalise(const Workspace& workspace, const LayerNorm& norm, const Matrix& in, Matrix& out) {
  for_each_row(workspace, [&](Index row, float* /*scratch*/) {
    if (&in != &out) std::copy_n(in.row(row), in.width, out.row(row));
    workspace.kernels().layer_norm(out.row(row), out.width, norm.gains.data(), norm.bias.data(),
                                   norm.epsilon);
  });
}

void normalise(const Workspace& workspace, const Norm& norm, bool canvas_only, Matrix& rows) {
  for_each_row(workspace, [&](Index row, float* /*scratch*/) {
    if (!canvas_only || workspace.row(row).on_canvas)
      workspace.normalise(norm, rows.row(row), rows.width, rows.row(row));
  });
}

void merge(const Workspace& workspace, const Merge& merge, const Matrix& in, Matrix& sum) {
  for_each_row(workspace, [&](Index row, float* /*scratch*/) {
    const float* added = in.row(row);
    const float* gains = merge.norm.gains.data();
    float* out = sum.row(row);
    const float inverse = workspace.kernels().inverse_rms(added, in.width, merge.norm.epsilon);
    const float scale = workspace.row(row).on_canvas ? merge.canvas_scale : merge.scale;
    for (Index i = 0; i < in.width; ++i) out[i] = (out[i] + added[i] * inverse * gains[i]) * scale;
  });
}

void multiply(const Workspace& workspace, const Matrix& factors, Matrix& product) {
  for_each_row(workspace, [&](Index row, float* /*scratch*/) {
    std::transform(factors.row(row), factors.row(row) + factors.width, product.row(row),
                   product.row(row), std::multiplies());
  });
}

void attend_bidirectional(const Workspace& workspace, Index heads, const Matrix& in, Matrix& out) {
  const Index dim = out.width / heads;
  for (Index first = 0, rows = 0; first < workspace.row_count(); first += rows) {
    rows = workspace.row(first).ahead + 1;
    for_each_item(workspace.threads, heads, [&](Index head, int thread) {
      const float* keys = in.row(first) + head * dim;
      workspace.kernels().attend_within_run({rows, dim, 1 / std::sqrt(static_cast<float>(dim)),
                                             keys, keys + out.width, keys + 2 * out.width,
                                             in.stride, out.row(first) + head * dim, out.stride,
                                             workspace.per_thread.part(thread)});
    });
  }
}

}  // namespace sayso::cpu
