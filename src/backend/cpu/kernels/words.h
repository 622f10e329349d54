#pragma once

#include "backend/cpu/kernels/records.h"

// Int16 GEMM, for expert weights that are dequantised on the fly. Those cannot be Hadamard-rotated,
// and 16 bits leave room for outlier activation channels without that.
namespace sayso::cpu::SAYSO_ISA {

inline void round_words(const float* x, Index width, float factor, std::int16_t* out) {
  for (Index i = 0; i < width; i += kLanes)
    Int16::store(hn::LoadU(kF, x + i) * hn::Set(kF, factor), out + i);
}

// The sums of four vectors' lanes.
HWY_INLINE auto sum_four(const Ints (&v)[4]) {
  const auto fold = [](Ints a, Ints b) {
    return hn::InterleaveLower(kI, a, b) + hn::InterleaveUpper(kI, a, b);
  };
  std::int32_t quads[kLanes];
  hn::StoreU(fold(fold(v[0], v[2]), fold(v[1], v[3])), kI, quads);
  const hn::FixedTag<std::int32_t, 4> quad;
  auto sums = hn::LoadU(quad, quads);
  SAYSO_UNROLL for (Index i = 4; i < kLanes; i += 4) sums += hn::LoadU(quad, quads + i);
  return sums;
}

template <Index Rows>
HWY_NOINLINE void multiply_word_tile(const WordProduct& p, Index first, const std::byte* fetch,
                                     Index pace) {
  const auto load = [](const std::int16_t* at) {
    return hn::LoadU(kI, reinterpret_cast<const std::int32_t*>(at));
  };
  const Index width = p.width;
  const std::int16_t* rows[Rows];
  Ints sums[Rows][4];
  SAYSO_UNROLL for (Index r = 0; r < Rows; ++r) {
    rows[r] = p.rows[first + r];
    SAYSO_UNROLL for (Ints& sum : sums[r]) sum = hn::Zero(kI);
  }
  for (Index k = 0; k < width; k += 2 * kLanes, fetch += pace) {
    __builtin_prefetch(fetch, 0, 2);
    if (pace > 64) __builtin_prefetch(fetch + 64, 0, 2);
    Ints columns[4];
    SAYSO_UNROLL for (Index c = 0; c < 4; ++c) columns[c] = load(p.columns + c * width + k);
    SAYSO_UNROLL for (Index r = 0; r < Rows; ++r) {
      const Ints row = load(rows[r] + k);
      SAYSO_UNROLL for (Index c = 0; c < 4; ++c) sums[r][c] =
          dot_int16(sums[r][c], row, columns[c]);
    }
  }
  const hn::FixedTag<float, 4> quad;
  SAYSO_UNROLL for (Index r = 0; r < Rows; ++r) {
    const auto scales = hn::LoadU(quad, p.column_scales) * hn::Set(quad, p.row_scales[first + r]);
    hn::StoreU(hn::ConvertTo(quad, sum_four(sums[r])) * scales, quad,
               p.out + (first + r) * p.out_stride);
  }
}

inline void multiply_words(const WordProduct& p) {
  constexpr Index kRows = kTileVectors == 4 ? 6 : 2;  // what the registers hold
  const Index tiles = (p.row_count + kRows - 1) / kRows;
  const Index steps = p.width / (2 * kLanes);
  const Index pace = smaller(128, (p.upcoming_bytes + tiles * steps - 1) / (tiles * steps));
  for (Index t = 0, first = 0; t < tiles; ++t) {
    const Index end = p.row_count * (t + 1) / tiles;
    with_constant<kRows>(end - first, [&](auto rows) {
      multiply_word_tile<rows>(p, first, p.upcoming + t * steps * pace, pace);
    });
    first = end;
  }
}

}  // namespace sayso::cpu::SAYSO_ISA
