#pragma once

#include "backend/cpu/kernels/half_sums.h"

// Quantises float rows to int8. A few activation channels are outliers, and would leave the rest no
// precision. A Hadamard rotation of both activations and weights spreads them over a block, and
// being orthogonal, it leaves the matmul's result unchanged.
namespace sayso::cpu::SAYSO_ISA {

inline constexpr Index kLargestBlock = 512;

// The butterfly stages of a Hadamard transform between whole vectors.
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

// One trip through a row, for the stages of its Hadamard blocks with gaps from `gap` up to
// gap * Count / 2. `load(i)` gives the vector at i. Returns the largest magnitudes written.
template <Index Count, class Load>
HWY_INLINE Floats transform(Index width, Index gap, const Load& load, float* out) {
  Floats largest = hn::Zero(kF);
  for (Index start = 0; start < width; start += gap * Count) {
    for (Index at = start; at < start + gap; at += kLanes) {
      Floats v[Count];
      SAYSO_UNROLL for (Index i = 0; i < Count; ++i) v[i] = load(at + i * gap);
      butterflies(v);
      SAYSO_UNROLL for (Index i = 0; i < Count; ++i) {
        hn::StoreU(v[i], kF, out + at + i * gap);
        v[i] = hn::Abs(v[i]);
      }
      SAYSO_UNROLL for (Index half = Count / 2; half > 0; half /= 2) {
        SAYSO_UNROLL for (Index i = 0; i < half; ++i) v[i] = hn::Max(v[i], v[i + half]);
      }
      largest = hn::Max(largest, v[0]);
    }
  }
  return largest;
}

// out = H (x * factors), where H has unscaled Hadamard matrices of size Block along its diagonal,
// and the stages below Gap are done. Returns the largest magnitudes.
template <Index Block, Index Gap = kLanes>
HWY_INLINE Floats rotate(const float* x, const float* factors, Index width, float* out) {
  constexpr Index kCount = Block / Gap < 8 ? Block / Gap : 8;
  const auto load = [=](Index at) __attribute__((always_inline)) {
    if constexpr (Gap > kLanes) return hn::LoadU(kF, out + at);
    return lane_butterflies(hn::LoadU(kF, x + at) * hn::LoadU(kF, factors + at));
  };
  const Floats largest = transform<kCount>(width, Gap, load, out);
  if constexpr (Gap * kCount < Block) return rotate<Block, Gap * kCount>(x, factors, width, out);
  return largest;
}

template <bool Column>
float round_to_int8(const float* x, const float* factors, Index width, float* scratch,
                    std::int8_t* out, Index chunk_stride) {
  const Index block = smaller(width & -width, kLargestBlock);
  const Floats largest = block == 512   ? rotate<512>(x, factors, width, scratch)
                         : block == 256 ? rotate<256>(x, factors, width, scratch)
                         : block == 128 ? rotate<128>(x, factors, width, scratch)
                                        : rotate<64>(x, factors, width, scratch);

  float step = at_least(1e-30F, largest_of(largest)) / 127;
  if constexpr (kHalfSums)
    step = Column ? divide_halves(scratch, width, out + width)
                  : at_least(step, least_row_step(scratch, width));
  const Floats inverse = hn::Set(kF, 1 / step);
  const Floats rounder = hn::Set(kF, kRounder + (Column ? 0 : kRowOffset));
  const hn::RebindToUnsigned<decltype(kI)> words;
  const hn::Rebind<std::uint8_t, decltype(kI)> bytes;
  const Index chunk = chunk_of(width);
  for (Index start = 0, chunk_end = chunk; start < width; start += kWidthStep) {
    if (start == chunk_end) {
      chunk_end += chunk;
      out += chunk_stride - chunk;
    }
    SAYSO_UNROLL for (Index v = 0; v < kWidthStep / kLanes; ++v) {
      const Index i = start + v * kLanes;
      const Floats rounded = hn::MulAdd(hn::LoadU(kF, scratch + i), inverse, rounder);
      hn::StoreU(hn::TruncateTo(bytes, hn::BitCast(words, rounded)), bytes,
                 reinterpret_cast<std::uint8_t*>(out + i));
    }
  }
  // Integers cannot carry a NaN, so the scale does. Each block's first value sums all its inputs.
  float poison = 0;
  for (Index at = 0; at < width; at += block) poison += scratch[at] * 0;
  return step / __builtin_sqrtf(static_cast<float>(block)) + poison;
}

}  // namespace sayso::cpu::SAYSO_ISA
