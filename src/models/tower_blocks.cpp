#include "models/tower_blocks.h"

#include <cmath>

#include "base/fail.h"
#include "models/rotary.h"

namespace sayso {

TowerPass::TowerPass(Backend& backend, Index rows) : backend_(backend) {
  for (std::int32_t row = 0; row < rows; ++row) {
    pass_.rows.push_back({0, row, row, true});
    parents_.push_back(row - 1);
  }
  pass_.parents = parents_;
  backend.begin(pass_);
}

TowerPass::TowerPass(Backend& backend, const PatchGrid& grid) : backend_(backend) {
  const auto last = static_cast<std::int32_t>(grid.count() - 1);
  for (std::int32_t row = 0; row <= last; ++row) {
    const auto [y, x] = grid.place(row);
    pass_.rows.push_back({0, row, row, true, kAllLayers, row, last - row});
    pass_.rows.back().shifts = {0, static_cast<std::int32_t>(y) - row,
                                static_cast<std::int32_t>(x) - row};
    parents_.push_back(row - 1);
  }
  pass_.parents = parents_;
  backend.begin(pass_);
}

std::vector<float> TowerPass::take(const Rows& rows, Index width) const {
  std::vector<float> values(pass_.rows.size() * width);
  backend_.export_rows(rows, values);
  return values;
}

AttentionSpec patch_attention(Index heads, Index head_dim, float base, bool columns_first) {
  AttentionSpec spec{heads, heads, head_dim, {}, {}, {}};
  if (head_dim < 1 || (base > 0 && head_dim % 4 != 0))
    fail(ErrorCode::bad_model, "a tower cannot have heads of {} dimensions", head_dim);
  if (base == 0) return spec;
  for (const Index axis : {columns_first ? 2 : 1, columns_first ? 1 : 2}) {
    for (const float frequency : rotary_frequencies(base, head_dim / 2)) {
      spec.frequencies.push_back(frequency);
      spec.axes.push_back(axis);
    }
  }
  return spec;
}

Index side_of(Index values, Index planes, std::string_view what) {
  const Index side = planes > 0 ? std::llround(std::sqrt(values / planes)) : 0;
  if (side == 0 || side * side * planes != values)
    fail(ErrorCode::bad_model, "the tower's {} is missing, or is not square", what);
  return side;
}

PlainEncoder::PlainEncoder(Backend& backend, const LinearSpec::Part& patches,
                           const AttentionSpec& attention, const std::vector<LayerWeights>& layers,
                           LayerNorm final_norm)
    : backend_(backend),
      width_(patches.outputs()),
      patches_(backend.make_linear({{}, {patches}})),
      attention_(backend.make_attention(attention)),
      final_norm_(std::move(final_norm)),
      pixels_(backend.make_rows(patches.weights.width)),
      residual_(backend.make_rows(width_)),
      branch_(backend.make_rows(width_)),
      projected_(backend.make_rows(3 * width_)),
      hidden_(backend.make_rows(layers.front().up.outputs())) {
  if (attention.heads * attention.head_dim != width_)
    fail(ErrorCode::bad_model, "{} heads do not divide a width of {}", attention.heads, width_);
  for (const LayerWeights& layer : layers) {
    layers_.push_back({layer.attention_norm, backend.make_linear({{}, layer.keys_values_queries}),
                       backend.make_linear({{}, {layer.out}}), layer.norm,
                       backend.make_linear({{}, {layer.up}, Activation::gelu_tanh}),
                       backend.make_linear({{}, {layer.down}})});
  }
}

std::vector<float> PlainEncoder::run(const PatchGrid& grid, std::span<const float> pixels,
                                     std::span<const float> positions,
                                     const std::stop_token& stop) {
  const TowerPass pass(backend_, grid);
  backend_.import_rows(pixels, *pixels_);
  backend_.import_rows(positions, *residual_);
  backend_.project_onto(*patches_, *pixels_, *residual_);
  for (const Layer& layer : layers_) {
    if (stop.stop_requested()) throw cancellation();
    backend_.normalise(layer.attention_norm, *residual_, *branch_);
    backend_.project(*layer.keys_values_queries, *branch_, *projected_);
    backend_.write_cache(*attention_, *projected_);
    backend_.attend(*attention_, *projected_, *branch_);
    backend_.project_onto(*layer.out, *branch_, *residual_);
    backend_.normalise(layer.norm, *residual_, *branch_);
    backend_.project(*layer.up, *branch_, *hidden_);
    backend_.project_onto(*layer.down, *hidden_, *residual_);
  }
  backend_.normalise(final_norm_, *residual_, *residual_);
  return pass.take(*residual_, width_);
}

Projector::Projector(Backend& backend, const std::vector<LinearSpec>& layers)
    : widths_{layers.front().parts.front().weights.width} {
  for (const LinearSpec& layer : layers) {
    layers_.push_back(backend.make_linear(layer));
    widths_.push_back(layer.parts.front().outputs());
  }
  for (const Index width : widths_) rows_.push_back(backend.make_rows(width));
}

std::vector<float> Projector::run(Backend& backend, std::span<const float> rows) const {
  const TowerPass pass(backend, std::ssize(rows) / widths_.front());
  backend.import_rows(rows, *rows_.front());
  for (std::size_t i = 0; i < layers_.size(); ++i)
    backend.project(*layers_[i], *rows_[i], *rows_[i + 1]);
  return pass.take(*rows_.back(), width());
}

}  // namespace sayso
