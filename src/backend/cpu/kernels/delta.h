#pragma once

#include <bit>

#include "backend/cpu/kernels/activations.h"
#include "backend/cpu/kernels/norms.h"

// The gated delta rule, token by token: the bits of a chunked form would depend on where its chunks
// start. For each token, with S as [key][value]:
//   S *= decay;  S += k (v - S'k)' * strength;  out = S'q
namespace sayso::cpu::SAYSO_ISA {

// `Value` is float, or bfloat16.
template <class Value>
void store_channels(const float* channels, Index count, std::byte* out) {
  auto* values = reinterpret_cast<Value*>(out);
#pragma omp simd
  for (Index i = 0; i < count; ++i) {
    if constexpr (sizeof(Value) == sizeof(float)) {
      values[i] = channels[i];
    } else {
      values[i] = static_cast<Value>((std::bit_cast<std::uint32_t>(channels[i]) + 0x8000) >> 16);
    }
  }
}

template <class Value>
void load_channels(const std::byte* channels, Index count, float* out) {
  for (Index i = 0; i < count; ++i) {
    const Value value = reinterpret_cast<const Value*>(channels)[i];
    if constexpr (sizeof(Value) == sizeof(float)) {
      out[i] = value;
    } else {
      out[i] = std::bit_cast<float>(std::uint32_t{value} << 16);
    }
  }
}

template <class Value>
class DeltaRule {
 public:
  explicit DeltaRule(const DeltaTask& task) : task_(task) {}

  void run() {
    for (Index first = 0; first < task_.step_count; first += kDeltaTokens) {
      const DeltaStep* steps = task_.steps + first;
      const Index count = smaller(kDeltaTokens, task_.step_count - first);
      for (Index t = 0; t < count; ++t) prepare(steps[t], t);
      // A block of the state's columns stays in the first-level cache while the tokens pass.
      for (Index column = 0; column < task_.value_dim; column += kColumns)
        advance(steps, count, column);
      for (Index t = 0; t < count; ++t) {
        if (steps[t].row >= 0) store_output(steps[t].row, t);
      }
    }
  }

 private:
  static constexpr Index kVectors = kLanes == 8 ? 2 : 4;
  static constexpr Index kColumns = kVectors * kLanes;
  enum Part { kQuery, kKey, kValue, kOut };

  // Packed densely: a wider stride would map the tokens to only a few cache sets.
  [[nodiscard]] float* part(Index token, Part which) const {
    return task_.scratch + (4 * token + which) * pitch_;
  }

  static HWY_INLINE Floats load(const Value* at) {
    if constexpr (sizeof(Value) == sizeof(float)) {
      return hn::LoadU(kF, at);
    } else {
      return hn::BitCast(kF, hn::ShiftLeft<16>(hn::PromoteTo(
                                 kI, hn::LoadU(hn::Rebind<Value, decltype(kI)>(), at))));
    }
  }

  // silu(convolution) of `count` channels, and zeros up to the pitch.
  void convolve(const DeltaStep& step, Index first, Index count, float* out) const {
    const Value* inputs[4];
    int oldest = 0;
    while (step.slots[oldest] < 0) ++oldest;
    for (int tap = oldest; tap < 4; ++tap) {
      inputs[tap] =
          reinterpret_cast<const Value*>(task_.records.at(step.slots[tap]) + task_.inputs_at) +
          first;
    }
    for (Index i = 0; i < pitch_; i += kLanes) {
      Floats sum = hn::Zero(kF);
      for (int tap = oldest; tap < 4 && i < count; ++tap) {
        sum = hn::MulAdd(load(inputs[tap] + i),
                         hn::LoadU(kF, task_.filters + tap * task_.channels + first + i), sum);
      }
      hn::StoreU(hn::IfThenElseZero(hn::FirstN(kF, i < count ? count - i : 0), silu(sum)), kF,
                 out + i);
    }
  }

  void to_length(float length, float* x) const {
    const Floats scale = hn::Set(kF, length / __builtin_sqrtf(sum_of_squares(x, pitch_) + 1e-6F));
    for (Index i = 0; i < pitch_; i += kLanes) hn::StoreU(hn::LoadU(kF, x + i) * scale, kF, x + i);
  }

  void prepare(const DeltaStep& step, Index t) {
    convolve(step, task_.key_at, task_.key_dim, part(t, kKey));
    to_length(1, part(t, kKey));
    convolve(step, task_.value_at, task_.value_dim, part(t, kValue));
    const auto* gates = reinterpret_cast<const float*>(task_.records.at(step.slots[3]));
    strengths_[t] = gates[2 * task_.head];
    decays_[t] = gates[2 * task_.head + 1];
    if (step.row < 0) return;
    convolve(step, task_.query_at, task_.key_dim, part(t, kQuery));
    to_length(1 / __builtin_sqrtf(static_cast<float>(task_.key_dim)), part(t, kQuery));
  }

  // One sweep over the state block updates it for token t, and computes S'k for the next token.
  template <bool Wanted>
  HWY_INLINE void update(float* state, Index t, Index next, Index column,
                         Floats (&recalled)[kVectors]) const {
    const float* key = part(t, kKey);
    const float* next_key = part(next, kKey);
    const float* query = part(t, kQuery);
    const Floats decay = hn::Set(kF, decays_[t]);
    Floats change[kVectors];
    Floats out[kVectors];
    SAYSO_UNROLL for (Index v = 0; v < kVectors; ++v) {
      const Floats value = hn::LoadU(kF, part(t, kValue) + column + v * kLanes);
      change[v] = hn::NegMulAdd(recalled[v], decay, value) * hn::Set(kF, strengths_[t]);
      recalled[v] = out[v] = hn::Zero(kF);
    }
    for (Index k = 0, rows = task_.key_dim; k < rows; ++k, state += kColumns) {
      const Floats own = hn::Set(kF, key[k]);
      const Floats following = hn::Set(kF, next_key[k]);
      const Floats asked = hn::Set(kF, Wanted ? query[k] : 0);
      SAYSO_UNROLL for (Index v = 0; v < kVectors; ++v) {
        const Floats cell = hn::MulAdd(own, change[v], hn::LoadU(kF, state + v * kLanes) * decay);
        hn::StoreU(cell, kF, state + v * kLanes);
        recalled[v] = hn::MulAdd(cell, following, recalled[v]);
        if constexpr (Wanted) out[v] = hn::MulAdd(cell, asked, out[v]);
      }
    }
    SAYSO_UNROLL for (Index v = 0; v < kVectors; ++v)
        hn::StoreU(out[v], kF, part(t, kOut) + column + v * kLanes);
  }

  HWY_NOINLINE void advance(const DeltaStep* steps, Index count, Index column) const {
    float* state = task_.state + column * task_.key_dim;  // [key][kColumns]
    Floats recalled[kVectors];
    SAYSO_UNROLL for (Floats& sum : recalled) sum = hn::Zero(kF);
    for (Index k = 0; k < task_.key_dim; ++k) {
      SAYSO_UNROLL for (Index v = 0; v < kVectors; ++v) {
        recalled[v] = hn::MulAdd(hn::LoadU(kF, state + k * kColumns + v * kLanes),
                                 hn::Set(kF, part(0, kKey)[k]), recalled[v]);
      }
    }
    for (Index t = 0; t < count; ++t) {
      if (steps[t].row >= 0) {
        update<true>(state, t, smaller(t + 1, count - 1), column, recalled);
      } else {
        update<false>(state, t, smaller(t + 1, count - 1), column, recalled);
      }
    }
  }

  void store_output(Index row, Index t) const {
    const float* raw = part(t, kOut);
    float* out = task_.out + row * task_.out_stride;
    const float scale = inverse_rms(raw, task_.value_dim, task_.epsilon);
#pragma omp simd
    for (Index i = 0; i < task_.value_dim; ++i) out[i] = raw[i] * scale * task_.gains[i];
  }

  const DeltaTask task_;
  const Index pitch_ =
      ((task_.key_dim > task_.value_dim ? task_.key_dim : task_.value_dim) + kWidthStep - 1) /
      kWidthStep * kWidthStep;
  float strengths_[kDeltaTokens] = {};
  float decays_[kDeltaTokens] = {};
};

template <class Value>
constexpr DeltaKernels delta_kernels() {
  return {sizeof(Value), store_channels<Value>, load_channels<Value>,
          [](const DeltaTask& task) { DeltaRule<Value>(task).run(); }};
}

}  // namespace sayso::cpu::SAYSO_ISA
