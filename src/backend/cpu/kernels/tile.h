#pragma once

#include "backend/cpu/kernels/dot.h"

namespace sayso::cpu::SAYSO_ISA {

// 32 bits of an operand: four bytes, two int16 or one float.
using Word [[gnu::may_alias]] = std::int32_t;

inline constexpr Index kStrip = kTileVectors * kLanes;  // the outputs of a tile of weights

// The GEMM microkernel's register tile. Linear layers and both attention matmuls are built on it.
template <Index Rows, Index Vectors>
struct Tile {
  Ints sums[Rows][Vectors];

  // Calls `visit(sum, row, first lane)` for every vector of sums.
  template <class Visit>
  HWY_INLINE void each(const Visit& visit) {
    SAYSO_UNROLL for (Index r = 0; r < Rows; ++r) {
      SAYSO_UNROLL for (Index v = 0; v < Vectors; ++v) visit(sums[r][v], r, v * kLanes);
    }
  }

  HWY_INLINE void clear() {
    each([](Ints& sum, Index /*row*/, Index /*lane*/) { sum = hn::Zero(kI); });
  }

  // sums[row][lane] += Dot(a[row * a_stride], b[lane]).
  template <Ints (*Dot)(Ints, Ints, Ints)>
  HWY_INLINE void step(const Word* a, Index a_stride, const Word* b) {
    Ints columns[Vectors];
    SAYSO_UNROLL for (Index v = 0; v < Vectors; ++v) columns[v] = hn::LoadU(kI, b + v * kLanes);
    SAYSO_UNROLL for (Index r = 0; r < Rows; ++r) {
      const Ints row = hn::Set(kI, a[r * a_stride]);
      SAYSO_UNROLL for (Index v = 0; v < Vectors; ++v) {
        sums[r][v] = Dot(sums[r][v], row, columns[v]);
      }
    }
  }

  // Accumulates `steps` steps along K, advancing both operands. Out of line, because GCC spills the
  // accumulators inside the loop when a larger function surrounds it.
  template <Ints (*Dot)(Ints, Ints, Ints)>
  HWY_NOINLINE void multiply(const Word* a, Index a_stride, Index a_step, const Word* b,
                             Index b_step, Index steps) {
    Tile tile;
    tile.clear();
    for (; steps > 0; --steps, a += a_step, b += b_step) tile.template step<Dot>(a, a_stride, b);
    tile.each([&](Ints sum, Index row, Index lane) { sums[row][lane / kLanes] = sum; });
  }
};

}  // namespace sayso::cpu::SAYSO_ISA
