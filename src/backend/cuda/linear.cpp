#include "backend/cuda/linear.h"

#include "backend/input_factors.h"
#include "base/parallel.h"

namespace sayso::cuda {
namespace {

constexpr Index kStep = Int8Product::kStep;

}  // namespace

GpuLinear::GpuLinear(LinearSpec spec, Workspace& workspace)
    : spec_(std::move(spec)),
      workspace_(workspace),
      block_(workspace.residence.add_block()),
      width_(round_up(spec_.inputs(), kStep)) {
  std::vector<float> bias;
  for (const LinearSpec::Part& part : spec_.parts) {
    for (Index i = 0; i < part.outputs(); ++i)
      bias.push_back(part.bias.empty() ? 0 : part.bias[part.row_of(i)]);
  }
  outputs_ = round_up(std::ssize(bias), kStep);
  if (std::ranges::count(bias, 0) < std::ssize(bias)) bias_ = workspace.memory.constant(bias);
  (void)scratch_product(workspace.max_rows);
  if (workspace.exact() || spec_.input_bounds.clamps())
    workspace.matrix(workspace.spare, workspace.max_rows, width_);

  if (workspace.exact()) {
    for (const LinearSpec::Part& part : spec_.parts) {
      const std::vector<std::int32_t> order(part.order.begin(), part.order.end());
      stored_.push_back(
          {add_tensor(part.weights, block_), workspace.memory.constant(order), part.outputs()});
    }
    return;
  }
  const Index size = factors_at() + width_ * Index{sizeof(float)};
  block_.add(Bytes(workspace.cache->get(spec_.parts.front().weights.name + " on a GPU", size,
                                        [&](std::byte* out) { pack(out); }),
                   size));
}

void GpuLinear::decode(Index output, float* out) const {
  std::fill_n(out, width_, 0.0F);
  for (const LinearSpec::Part& part : spec_.parts) {
    if (output < part.outputs()) return part.weights.decode_row(part.row_of(output), out);
    output -= part.outputs();
  }
}

// The weights are quantised by the same kernel as the activations.
void GpuLinear::pack(std::byte* out) const {
  const std::span factors(reinterpret_cast<float*>(out + factors_at()), width_);
  choose_input_factors(
      spec_, outputs_, [&](Index output, float* weights) { decode(output, weights); }, factors);
  std::vector<float> inverses(width_);
  for (Index i = 0; i < width_; ++i) inverses[i] = spec_.folded_gain(i) / factors[i];
  const float* inverses_on_gpu = workspace_.memory.upload(inverses, workspace_.lists[0]);

  const Index band = std::min<Index>(512, round_up(workspace_.max_rows, kStep));
  std::vector<float> decoded;
  for (Index first = 0; first < outputs_; first += band) {
    const Index count = std::min(band, outputs_ - first);
    decoded.resize(count * width_);
    for_each_item(workspace_.threads, count,
                  [&](Index i, int /*thread*/) { decode(first + i, &decoded[i * width_]); });
    const Matrix in = workspace_.matrix(workspace_.spare, count, width_);
    auto* rounded = workspace_.inputs.data<std::int8_t>();
    auto* scales = workspace_.sums.data<float>();
    workspace_.upload(decoded, in.data);
    workspace_.launch(QuantiseRows{in, inverses_on_gpu, width_, false, 0, rounded, scales},
                      {count});
    workspace_.gpu->download(rounded, std::span(out + first * width_, count * width_));
    workspace_.download(scales,
                        std::span(reinterpret_cast<float*>(out + scales_at()) + first, count));
  }
}

// Padding rows hold garbage, and their sums are not read. All rows' scales follow the int8 rows.
Int8Product GpuLinear::scratch_product(Index rows) const {
  rows = round_up(rows, kStep);
  return {.rows = workspace_.memory.at_least<std::int8_t>(rows * (width_ + Index{sizeof(float)}),
                                                          workspace_.inputs),
          .row_count = rows,
          .weights = nullptr,
          .outputs = outputs_,
          .width = width_,
          .sums = workspace_.memory.at_least<std::int32_t>(rows * outputs_, workspace_.sums)};
}

void GpuLinear::multiply_int8(Matrix in, Finish& finish) const {
  const std::byte* packed = workspace_.residence.fetch(block_);
  Int8Product product = scratch_product(workspace_.row_count());
  product.weights = reinterpret_cast<const std::int8_t*>(packed);
  auto* rounded = workspace_.inputs.data<std::int8_t>();
  auto* scales = reinterpret_cast<float*>(rounded + product.row_count * width_);
  const bool clamps = spec_.input_bounds.clamps();
  if (clamps) in = workspace_.normalised(in, spec_.norm, spec_.input_bounds);
  workspace_.for_each_row(QuantiseRows{in, reinterpret_cast<const float*>(packed + factors_at()),
                                       width_, !clamps && !spec_.norm.gains.empty(),
                                       spec_.norm.epsilon, rounded, scales});
  workspace_.gpu->multiply(product);
  finish.row_scales = scales;
  finish.column_scales = reinterpret_cast<const float*>(packed + scales_at());
}

void GpuLinear::multiply_f32(Matrix in) const {
  const Index rows = workspace_.row_count();
  in = workspace_.normalised(in, spec_.norm, spec_.input_bounds);
  Matrix sums = workspace_.matrix(workspace_.sums, rows, outputs_);
  for (auto [weights, order, outputs] : stored_) {
    weights.block = workspace_.residence.fetch(block_);
    workspace_.multiply({in, nullptr, rows, weights, order, outputs, 0, sums});
    sums.data += outputs;
  }
}

void GpuLinear::apply(Matrix in, Matrix out, bool add) const {
  if (workspace_.row_count() == 0) return;  // the last layer of a batch whose logits nobody reads
  Finish finish{workspace_.sums.data(),        outputs_,         nullptr, nullptr, bias_,
                range_of(spec_.output_bounds), spec_.activation, add,     out};
  if (workspace_.exact()) {
    multiply_f32(in);
  } else {
    multiply_int8(in, finish);
  }
  workspace_.finish(finish, workspace_.row_count());
}

}  // namespace sayso::cuda
