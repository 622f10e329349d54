#pragma once

#include "backend/cpu/kernels/tile.h"

// Exact int8 GEMM on x86 without VNNI. pmaddubsw gives sums of two products in 16 bits, and
// widening each would take a second multiply. So they accumulate in two int16 "halves" per lane
// over a "stretch" of 32 inputs, and are widened once. Scaling rules out overflow:
//
// - pmaddubsw saturates. An activation byte is at most 255, so it never does if the sum of the two
//   weights is within 128.
// - The 16 products in a half are bounded by the product of both sides' L2 norms. The activations'
//   zero point may wrap the half around, and is cancelled by the half's initial value.
//
// That alone would cost the weights half a bit. But widening is a multiply (pmaddwd), so the 16
// weights of each half get a small integer scale for free, and fill those bounds on their own.
namespace sayso::cpu::SAYSO_ISA {

inline constexpr Index kStretchSteps = 8;
inline constexpr Index kStretch = 4 * kStretchSteps;

// Rounding adds at most 1 to a pair and 2 to an L2 norm, and 154 * 210 fits in 15 bits. Activations
// have one scale per row, not per half, so they get the larger bound.
inline constexpr float kLargestPair = 127;
inline constexpr float kColumnHalf = 152;
inline constexpr float kRowHalf = 208;
inline constexpr float kLargestMultiplier = 16;  // the sums of 65,536 inputs then fit in 31 bits

// Reduces `term(values)` with `join` over the 16 inputs of each half, into that half's lanes.
template <class Term, class Join>
HWY_INLINE Floats over_half(const float* x, const Term& term, const Join& join) {
  Floats all = term(hn::LoadU(kF, x));
  SAYSO_UNROLL for (Index i = kLanes; i < kStretch; i += kLanes) all =
      join(all, term(hn::LoadU(kF, x + i)));
  all = join(all, hn::Reverse2(kF, all));
  if constexpr (kLanes > 4) all = join(all, hn::ConcatLowerUpper(kF, all, all));
  return all;
}

HWY_INLINE Floats half_squares(const float* x) {
  return over_half(x, [](Floats v) { return v * v; }, [](Floats a, Floats b) { return a + b; });
}

// The smallest quantisation step that keeps each half of a row within kRowHalf.
HWY_INLINE float least_row_step(const float* x, Index width) {
  Floats squares = hn::Zero(kF);
  for (Index at = 0; at < width; at += kStretch) squares = hn::Max(squares, half_squares(x + at));
  return __builtin_sqrtf(largest_of(squares)) / kRowHalf;
}

// Divides each half's weights by its multiplier, and returns the column's quantisation step. Four
// bytes of `multipliers` serve two stretches, as [half][stretch].
HWY_INLINE float divide_halves(float* x, Index width, std::int8_t* multipliers) {
  const auto least_steps = [&](Index at) {
    const Floats largest = over_half(
        x + at, [](Floats v) { return hn::Max(hn::Abs(v), hn::Abs(v + hn::Reverse2(kF, v))); },
        [](Floats a, Floats b) { return hn::Max(a, b); });
    return hn::Max(largest * hn::Set(kF, 1 / kLargestPair),
                   hn::Sqrt(half_squares(x + at)) * hn::Set(kF, 1 / kColumnHalf));
  };
  Floats most = hn::Set(kF, 1e-30F);
  for (Index at = 0; at < width; at += kStretch) most = hn::Max(most, least_steps(at));
  const float step = largest_of(most) / kLargestMultiplier;
  for (Index at = 0; at < width; at += kStretch) {
    const Floats by = hn::Max(hn::Ceil(least_steps(at) / hn::Set(kF, step)), hn::Set(kF, 1.0F));
    for (Index i = at; i < at + kStretch; i += kLanes)
      hn::StoreU(hn::LoadU(kF, x + i) / by, kF, x + i);
    std::int32_t lanes[kLanes];
    hn::StoreU(hn::ConvertTo(kI, by), kI, lanes);
    for (const Index half : {0, 2})
      multipliers[at / 64 * 4 + half + at / kStretch % 2] = static_cast<std::int8_t>(lanes[half]);
  }
  return step;
}

// By column: the halves' initial values, -(zero point * sum of weights), and their multipliers.
struct Stretch {
  Word starts[kPanel];
  Word multipliers[kPanel];
};

// Fills one Stretch for every 32 of a panel's inputs [first, end).
HWY_INLINE void prepare_stretches(const Word* panel, Index width, Index first, Index end,
                                  Stretch* out) {
  const hn::Repartition<std::int16_t, decltype(kI)> halves;
  const Word offsets = static_cast<Word>(0x01010101U * kRowOffset);
  for (Index at = first; at < end; at += kStretch, ++out) {
    for (Index strip = 0; strip < kPanel; strip += kStrip) {
      const Word* weights =
          panel + (first * kPanel + strip * (end - first) + (at - first) * kStrip) / 4;
      Tile<1, kTileVectors> tile;
      tile.clear();
      SAYSO_UNROLL for (Index s = 0; s < kStretchSteps; ++s)
          tile.step<dot_int8>(&offsets, 0, weights + s * kStrip);
      tile.each([&](Ints sum, Index /*row*/, Index lane) {
        const Index c = strip + lane;
        hn::StoreU(hn::BitCast(kI, hn::Neg(hn::BitCast(halves, sum))), kI, out->starts + c);
        const Ints four = hn::LoadU(kI, panel + (width / 4 + at / 64) * kPanel + c);
        hn::StoreU(hn::ShiftRightSame(four, at / kStretch % 2 * 8) & hn::Set(kI, 0xFF00FF), kI,
                   out->multipliers + c);
      });
    }
  }
}

}  // namespace sayso::cpu::SAYSO_ISA
