#pragma once

#include "backend/cpu/kernels/vectors.h"

// From float rows to int8. A few channels of a model's activations are huge, and would leave the
// rest no precision. An orthogonal rotation of both rows and weights spreads them over a block
// without changing any product.
namespace sayso::cpu::SAYSO_ISA {

inline constexpr Index kLargestBlock = 512;

inline float inverse_rms(const float* x, Index width, float epsilon) {
  return 1 / __builtin_sqrtf(sum_of_squares(x, width) / static_cast<float>(width) + epsilon);
}

// The stages of a Hadamard transform between whole vectors.
template <Index Count>
HWY_INLINE void butterflies(Floats (&v)[Count]) {
  SAYSO_UNROLL for (Index gap = 1; gap < Count; gap *= 2) {
    SAYSO_UNROLL for (Index i = 0; i < Count; ++i) {
      if ((i & gap) != 0) continue;
      const Floats sum = v[i] + v[i + gap];
      v[i + gap] = v[i] - v[i + gap];
      v[i] = sum;
    }
  }
}

// The stages between lanes that are Gap or more apart.
template <int Gap = 1>
HWY_INLINE Floats lane_butterflies(Floats v) {
  if constexpr (Gap < kLanes) {
    const Ints lane = hn::Iota(kI, 0);
    const Floats partner = hn::TableLookupLanes(v, hn::IndicesFromVec(kF, lane ^ hn::Set(kI, Gap)));
    const Floats sign = hn::IfThenElse(hn::RebindMask(kF, hn::TestBit(lane, hn::Set(kI, Gap))),
                                       hn::Set(kF, -1.0F), hn::Set(kF, 1.0F));
    return lane_butterflies<2 * Gap>(hn::MulAdd(v, sign, partner));
  } else {
    return v;
  }
}

// The stages with gaps from `gap` up to gap * Count / 2, in one trip through memory.
template <Index Count>
HWY_INLINE void wide_butterflies(float* x, Index block, Index gap) {
  for (Index start = 0; start < block; start += gap * Count) {
    for (float* at = x + start; at < x + start + gap; at += kLanes) {
      Floats v[Count];
      SAYSO_UNROLL for (Index i = 0; i < Count; ++i) v[i] = hn::LoadU(kF, at + i * gap);
      butterflies(v);
      SAYSO_UNROLL for (Index i = 0; i < Count; ++i) hn::StoreU(v[i], kF, at + i * gap);
    }
  }
}

// out = H (x * factors), where H is the unscaled Hadamard matrix of size `block`.
HWY_INLINE void rotate_block(const float* x, const float* factors, Index block, float* out) {
  for (Index start = 0; start < block; start += 4 * kLanes) {
    Floats v[4];
    SAYSO_UNROLL for (Index i = 0; i < 4; ++i) {
      const Index at = start + i * kLanes;
      v[i] = lane_butterflies(hn::LoadU(kF, x + at) * hn::LoadU(kF, factors + at));
    }
    butterflies(v);
    SAYSO_UNROLL for (Index i = 0; i < 4; ++i) hn::StoreU(v[i], kF, out + start + i * kLanes);
  }
  Index gap = 4 * kLanes;
  for (; gap * 8 <= block; gap *= 8) wide_butterflies<8>(out, block, gap);
  for (; gap < block; gap *= 2) wide_butterflies<2>(out, block, gap);
}

inline float round_row(const float* x, const float* factors, Index width, int offset,
                       float* scratch, std::int8_t* out) {
  const Index block = smaller(width & -width, kLargestBlock);
  for (Index at = 0; at < width; at += block) {
    rotate_block(x + at, factors + at, block, scratch + at);
  }

  const float step = __builtin_fmaxf(largest_magnitude(scratch, width), 1e-30F) / 127;
  const Floats inverse = hn::Set(kF, 1 / step);
  const Floats rounder = hn::Set(kF, kRounder + static_cast<float>(offset));
  const hn::RebindToUnsigned<decltype(kI)> words;
  const hn::Rebind<std::uint8_t, decltype(kI)> bytes;
  for (Index i = 0; i < width; i += kLanes) {
    const Floats rounded = hn::MulAdd(hn::LoadU(kF, scratch + i), inverse, rounder);
    hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(words, rounded)), bytes,
               reinterpret_cast<std::uint8_t*>(out + i));
  }
  // Integers cannot carry a NaN, so the scale does. Each block's first value sums all its inputs.
  float poison = 0;
  for (Index at = 0; at < width; at += block) poison += scratch[at] * 0;
  return step / __builtin_sqrtf(static_cast<float>(block)) + poison;
}

}  // namespace sayso::cpu::SAYSO_ISA
