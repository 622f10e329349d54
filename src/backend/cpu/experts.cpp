#include "backend/cpu/experts.h"

#include <cmath>
#include <numeric>
#include <utility>

#include "base/parallel.h"

// The shared scratch holds the normalised rows as floats, then as int16, then the experts' outputs.
namespace sayso::cpu {

CpuExperts::CpuExperts(ExpertsSpec spec, Workspace& workspace, WeightCache* cache)
    : spec_(std::move(spec)),
      workspace_(workspace),
      width_(round_up(spec_.router.width, kWidthStep)),
      hidden_(round_up(spec_.experts.front().gate.rows, kWidthStep)),
      router_(spec_.router.rows * width_),
      row_scales_(workspace.max_rows) {
  choices_.reserve(workspace.max_rows * spec_.chosen);
  uses_.reserve(choices_.capacity());
  workspace.shared.reserve(workspace.max_rows * width_ * (2 + spec_.chosen));
  workspace.per_thread.reserve(spec_.router.rows + 5 * std::max(width_, hidden_) +
                               Operands::kMost * (3 * hidden_ + width_));
  for (Index expert = 0; expert < spec_.router.rows; ++expert) {
    decode_padded(workspace.kernels(), spec_.router, expert, &router_[expert * width_]);
  }
  if (cache == nullptr) return;
  scales_ = reinterpret_cast<const float*>(
      cache->get(spec_.router.name + " experts",
                 spec_.router.rows * (2 * hidden_ + width_) * Index{sizeof(float)},
                 [&](std::byte* out) { find_scales(reinterpret_cast<float*>(out)); }));
}

void CpuExperts::find_scales(float* out) const {
  const Kernels& kernels = workspace_.kernels();
  for_each_item(workspace_.threads, spec_.router.rows, [&](Index expert, int thread) {
    float* decoded = workspace_.per_thread.part(thread);
    float* scales = out + expert * (2 * hidden_ + width_);
    const auto& [gate, up, down] = spec_.experts[expert];
    for (const Tensor* weights : {&gate, &up, &down}) {
      for (Index row = 0; row < weights->rows; ++row) {
        decode_padded(kernels, *weights, row, decoded);
        scales[row] = kernels.word_scale(decoded, round_up(weights->width, kWidthStep));
      }
      scales += hidden_;
    }
  });
}

// A softmax over all experts, renormalised over the top k, equals a softmax over the top k alone.
void CpuExperts::route(const float* row, float* scratch, Choice* choices) const {
  const Index experts = spec_.router.rows;
  float* logits = scratch + width_;
  workspace_.normalise(spec_.router_norm, row, spec_.router.width, scratch);
  workspace_.kernels().multiply_f32(scratch, 0, 1, router_.data(), experts, width_, logits, 0);
  const float top = *std::max_element(logits, logits + experts);
  float total = 0;
  for (Index rank = 0; rank < spec_.chosen; ++rank) {
    float* best = std::max_element(logits, logits + experts);
    choices[rank] = {best - logits, std::exp(std::exchange(*best, -INFINITY) - top)};
    total += choices[rank].share;
  }
  for (Index rank = 0; rank < spec_.chosen; ++rank)
    choices[rank].share *= spec_.scales[choices[rank].expert] / total;
}

float CpuExperts::to_words(const float* x, Index width, std::int16_t* out) const {
  if (scales_ == nullptr) return 1;
  const float scale = workspace_.kernels().word_scale(x, width);
  workspace_.kernels().round_words(x, width, 1 / scale, out);
  return scale;
}

// out[row] = weights * rows[row], with zeros up to a multiple of kWidthStep.
void CpuExperts::multiply(const Operands& rows, const Tensor& weights, const float* scales,
                          float* scratch, float* out, Index out_stride) const {
  const Kernels& kernels = workspace_.kernels();
  const Index width = round_up(weights.width, kWidthStep);
  const BlockDecoder* decoder = kernels.find_decoder(weights.type->gguf_id);
  const Index row_bytes = weights.row_bytes();
  auto* words = reinterpret_cast<std::int16_t*>(scratch + width);  // [4, width]
  std::fill_n(words, 4 * width, 0);
  for (Index first = 0; first < weights.rows; first += 4) {
    const Index count = std::min<Index>(4, weights.rows - first);
    const std::byte* blocks = weights.read_rows(first, count);
    for (Index c = 0; c < count; ++c) {
      if (scales != nullptr && decoder != nullptr) {
        decoder->to_int16(blocks + c * row_bytes, weights.width, 1 / scales[first + c],
                          words + c * width);
        continue;
      }
      decode_padded(kernels, weights, first + c, scratch);
      if (scales != nullptr)
        kernels.round_words(scratch, width, 1 / scales[first + c], words + c * width);
      for (Index r = 0; scales == nullptr && r < rows.count; ++r) {
        kernels.multiply_f32(rows.floats[r], 0, 1, scratch, 1, width,
                             out + r * out_stride + first + c, 0);
      }
    }
    if (scales == nullptr) continue;
    kernels.multiply_words({rows.words, rows.scales, rows.count, width, words, scales + first,
                            out + first, out_stride, blocks + 8 * row_bytes, 4 * row_bytes});
  }
  for (Index r = 0; r < rows.count; ++r) {
    std::fill(out + r * out_stride + weights.rows,
              out + r * out_stride + round_up(weights.rows, kWidthStep), 0.0F);
  }
}

void CpuExperts::run_expert(Index expert, std::span<const Index> uses, float* scratch) const {
  const Index rows = workspace_.max_rows;
  const float* normed = workspace_.shared.part();
  const auto* words = reinterpret_cast<const std::int16_t*>(normed + rows * width_);
  float* gates = scratch;  // [use][gates, values]
  auto* hidden_words = reinterpret_cast<std::int16_t*>(gates + Operands::kMost * 2 * hidden_);
  float* outputs = gates + Operands::kMost * 3 * hidden_;
  scratch = outputs + Operands::kMost * width_;
  const auto scales = [&](Index part) {
    return scales_ != nullptr ? scales_ + expert * (2 * hidden_ + width_) + part * hidden_
                              : nullptr;
  };

  Operands operands{std::ssize(uses)};
  for (Index i = 0; i < operands.count; ++i) {
    const Index row = uses[i] / spec_.chosen;
    operands.floats[i] = normed + row * width_;
    operands.words[i] = words + row * width_;
    operands.scales[i] = row_scales_[row];
  }
  const auto& [gate, up, down] = spec_.experts[expert];
  multiply(operands, gate, scales(0), scratch, gates, 2 * hidden_);
  multiply(operands, up, scales(1), scratch, gates + hidden_, 2 * hidden_);
  for (Index i = 0; i < operands.count; ++i) {
    float* hidden = gates + i * 2 * hidden_;
    workspace_.kernels().geglu(hidden, hidden + hidden_, hidden_);
    operands.floats[i] = hidden;
    operands.words[i] = hidden_words + i * hidden_;
    operands.scales[i] = to_words(hidden, hidden_, hidden_words + i * hidden_);
  }
  multiply(operands, down, scales(2), scratch, outputs, width_);
  for (Index i = 0; i < operands.count; ++i) {
    std::copy_n(outputs + i * width_, width_,
                workspace_.shared.part() + (2 * rows + uses[i]) * width_);
  }
}

void CpuExperts::apply(const Matrix& in, Matrix& out) const {
  const Index rows = workspace_.row_count();
  float* normed = workspace_.shared.part();
  auto* words = reinterpret_cast<std::int16_t*>(normed + workspace_.max_rows * width_);
  choices_.resize(rows * spec_.chosen);
  for_each_item(workspace_.threads, rows, [&](Index row, int thread) {
    route(in.row(row), workspace_.per_thread.part(thread), &choices_[row * spec_.chosen]);
    workspace_.normalise(spec_.norm, in.row(row), in.width, normed + row * width_);
    row_scales_[row] = to_words(normed + row * width_, width_, words + row * width_);
  });

  const auto expert_of = [&](Index use) { return choices_[use].expert; };
  uses_.resize(choices_.size());
  std::iota(uses_.begin(), uses_.end(), 0);
  std::ranges::sort(uses_, {}, expert_of);
  std::atomic<Index> taken = 0;  // one expert at a time, since their loads differ widely
  on_team(workspace_.threads, [&](int thread) {
    for (Index expert = taken++; expert < spec_.router.rows; expert = taken++) {
      std::span<const Index> uses(std::ranges::lower_bound(uses_, expert, {}, expert_of),
                                  std::ranges::upper_bound(uses_, expert, {}, expert_of));
      for (Index groups = ceil_div(std::ssize(uses), Operands::kMost); groups > 0; --groups) {
        const Index count = std::ssize(uses) / groups;
        run_expert(expert, uses.first(count), workspace_.per_thread.part(thread));
        uses = uses.subspan(count);
      }
    }
  });

  // Summed in top-k order, so that the result does not depend on which thread ran which expert.
  for_each_item(workspace_.threads, rows, [&](Index row, int /*thread*/) {
    float* sum = out.row(row);
    std::fill_n(sum, out.width, 0.0F);
    for (Index use = row * spec_.chosen; use < (row + 1) * spec_.chosen; ++use) {
      add_scaled(normed + (2 * workspace_.max_rows + use) * width_, choices_[use].share, out.width,
                 sum);
    }
  });
}

}  // namespace sayso::cpu
