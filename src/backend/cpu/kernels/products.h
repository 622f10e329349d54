#pragma once

#include "backend/cpu/kernels/activations.h"
#include "backend/cpu/kernels/half_sums.h"

namespace sayso::cpu::SAYSO_ISA {

HWY_INLINE constexpr Index output_columns(Activation activation) {
  return is_gated(activation) ? kPanel / 2 : kPanel;
}

template <Activation Kind, class Value>
HWY_INLINE void activate_rows(Index first, Index end, const Finish finish, const Value& value) {
  constexpr Index kColumns = output_columns(Kind);
  constexpr Index kGroup = kColumns / kMostLanes;  // vectors at a time
  for (Index row = first; row < end; ++row) {
    float* out = finish.out + row * finish.out_stride;
    const auto biased = [&](Index c) __attribute__((always_inline)) {
      const Floats sum = value(row, c) + hn::LoadU(kF, finish.bias + c);
      return finish.clamps ? clamped(sum, finish.low, finish.high) : sum;
    };
    for (Index start = 0; start < kColumns; start += kGroup * kLanes) {
      Floats results[kGroup];
      SAYSO_UNROLL for (Index v = 0; v < kGroup; ++v) {
        const Index c = start + v * kLanes;
        results[v] = biased(c);
        if constexpr (Kind == Activation::sigmoid) results[v] = sigmoid(results[v]);
        if constexpr (Kind == Activation::silu || Kind == Activation::swiglu)
          results[v] = silu(results[v]);
        if constexpr (Kind == Activation::gelu_tanh || Kind == Activation::geglu)
          results[v] = gelu_tanh(results[v]);
        if constexpr (is_gated(Kind)) results[v] *= biased(c + kPanel / 2);
      }
      if constexpr (Kind == Activation::gelu) gelu(results);
      SAYSO_UNROLL for (Index v = 0; v < kGroup; ++v) {
        float* at = out + start + v * kLanes;
        hn::StoreU(finish.add ? results[v] + hn::LoadU(kF, at) : results[v], kF, at);
      }
    }
  }
}

// The GEMM epilogue: bias, activation and residual for rows [first, end). `value(row, column)`
// gives the matmul's result.
template <class Value>
HWY_INLINE void finish_rows(Index first, Index end, const Finish& finish, const Value& value) {
  constexpr auto kKinds = static_cast<Index>(Activation::geglu) + 1;
  with_constant<kKinds>(
      static_cast<Index>(finish.activation) + 1, [&](auto kind) __attribute__((always_inline)) {
        activate_rows<static_cast<Activation>(kind - 1)>(first, end, finish, value);
      });
}

HWY_INLINE void finish_int8_rows(const std::int32_t* sums, Index first, Index end,
                                 const Finish& finish) {
  Ints offsets[kPanel / kLanes];
  Floats scales[kPanel / kLanes];
  SAYSO_UNROLL for (Index v = 0; v < kPanel / kLanes; ++v) {
    offsets[v] = kRowOffset == 0 || kHalfSums
                     ? hn::Zero(kI)
                     : hn::ShiftLeft<7>(hn::LoadU(kI, finish.column_totals + v * kLanes));
    scales[v] = hn::LoadU(kF, finish.column_scales + v * kLanes);
  }
  finish_rows(first, end, finish, [&, row_scales = finish.row_scales](Index row, Index c) {
    return hn::ConvertTo(kF, hn::LoadU(kI, sums + row * kPanel + c) - offsets[c / kLanes]) *
           (hn::Set(kF, row_scales[row]) * scales[c / kLanes]);
  });
}

inline void finish_int8(const std::int32_t* sums, Index rows, const Finish& finish) {
  finish_int8_rows(sums, 0, rows, finish);
}

inline void finish_f32(const float* sums, Index rows, const Finish& finish) {
  finish_rows(0, rows, finish,
              [=](Index row, Index c) { return hn::LoadU(kF, sums + row * kPanel + c); });
}

// A panel is [chunk][strip of a tile's outputs][input / 4][output][input % 4] bytes, so a tile
// reads it in order, and a vector holds four inputs of each of several outputs. The multipliers of
// half_sums.h follow, for all outputs side by side.
inline void place_column(const std::int8_t* rounded, Index width, Index column,
                         std::int8_t* panel) {
  const Index chunk = chunk_of(width);
  for (Index start = 0; start < width; start += chunk) {
    const Index length = smaller(chunk, width - start);
    std::int8_t* out =
        panel + start * kPanel + column / kStrip * kStrip * length + column % kStrip * 4;
    for (Index i = 0; i < length; i += 4)
      __builtin_memcpy(out + i * kStrip, rounded + start + i, 4);
  }
  for (Index i = width; kHalfSums && i < width + width / 16; i += 4)
    __builtin_memcpy(panel + i * kPanel + column * 4, rounded + i, 4);
}

// Prefetches the next chunk a few bytes per step, to overlap memory traffic with the multiplies.
struct Prefetcher {
  const std::int8_t* at;
  Index pace;
};

// `stretches` start at this column, and are used only with kHalfSums; see half_sums.h.
template <Index Rows>
HWY_NOINLINE void multiply_tile(const Word* rows, const Word* weights, const Stretch* stretches,
                                Index column, Index steps, bool resume, std::int32_t* sums,
                                Prefetcher& ahead) {
  Tile<Rows, kTileVectors> tile;
  Prefetcher fetch = ahead;
  const auto step = [&]() __attribute__((always_inline)) {
    __builtin_prefetch(fetch.at, 0, 2);
    fetch.at += fetch.pace;
    tile.template step<dot_int8>(rows++, kRowPitch / 4, weights);
    weights += kStrip;
  };
  const auto earlier = [&](Index r, Index c) {
    return resume ? hn::LoadU(kI, sums + r * kPanel + c) : hn::Zero(kI);
  };
  if constexpr (kHalfSums) {
    tile.each([&](Ints& /*half*/, Index r, Index c) {
      hn::StoreU(earlier(r, c), kI, sums + r * kPanel + c);
    });
    for (const Stretch* last = stretches + steps / kStretchSteps; stretches < last; ++stretches) {
      tile.each([&](Ints& halves, Index /*row*/, Index c) {
        halves = hn::LoadU(kI, stretches->starts + column + c);
      });
      SAYSO_UNROLL for (Index s = 0; s < kStretchSteps; ++s) step();
      tile.each([&](Ints halves, Index r, Index c) {
        std::int32_t* sum = sums + r * kPanel + c;
        hn::StoreU(widened(halves, hn::LoadU(kI, stretches->multipliers + column + c)) +
                       hn::LoadU(kI, sum),
                   kI, sum);
      });
    }
  } else {
    tile.each([&](Ints& sum, Index r, Index c) { sum = earlier(r, c); });
    for (Index s = 0; s < steps; ++s) step();
    tile.each([&](Ints sum, Index r, Index c) { hn::StoreU(sum, kI, sums + r * kPanel + c); });
  }
  ahead = fetch;
}

HWY_INLINE void prefetch_output(const Finish& finish, Index first, Index end) {
  for (Index row = first; row < end; ++row) {
    for (Index c = 0; c < output_columns(finish.activation); c += 16) {
      __builtin_prefetch(finish.out + row * finish.out_stride + c, 1, 3);
    }
  }
}

inline void multiply_panel(const PanelProduct& p) {
  const Index row_tiles = (p.row_count + kTileRows - 1) / kTileRows;
  const Index tiles = row_tiles * (kPanel / kStrip);
  const Index height = p.row_count / row_tiles;
  const Index taller_tiles = p.row_count % row_tiles;
  const Index chunk = chunk_of(p.width);
  alignas(64) Stretch stretches[kHalfSums ? kLargestChunk / kStretch : 1];
  for (Index start = 0; start < p.width; start += chunk) {
    const Index steps = smaller(chunk, p.width - start) / 4;
    const bool last = start + chunk >= p.width;
    const auto* weights = reinterpret_cast<const Word*>(p.panel + start * kPanel);
    const std::int8_t* chunk_rows = p.rows + start / chunk * p.chunk_stride;
    Prefetcher ahead{last ? p.next_panel : p.panel + (start + chunk) * kPanel,
                     smaller(64, (4 * kPanel + tiles - 1) / tiles)};
    if constexpr (kHalfSums)
      prepare_stretches(reinterpret_cast<const Word*>(p.panel), p.width, start, start + 4 * steps,
                        stretches);
    // Tiles of nearly equal height: a last one of a single row would be bound by its loads.
    for (Index t = 0, first = 0; t < row_tiles; ++t) {
      const Index end = first + (t < taller_tiles ? height + 1 : height);
      const auto* rows = reinterpret_cast<const Word*>(chunk_rows + first * kRowPitch);
      if (last) prefetch_output(p.finish, first, end);
      with_constant<kTileRows>(end - first, [&](auto tile_rows) {
        for (Index c = 0; c < kPanel; c += kStrip) {
          multiply_tile<tile_rows>(rows, weights + c * steps, stretches, c, steps, start > 0,
                                   p.sums + first * kPanel + c, ahead);
        }
      });
      if (last) finish_int8_rows(p.sums, first, end, p.finish);
      first = end;
    }
  }
}

// Every dot product has its own accumulator vector, so its bits do not depend on the tile's shape.
template <Index Rows, Index Columns>
HWY_INLINE void multiply_f32_tile(const float* x, Index x_stride, const float* weights, Index width,
                                  float* out, Index out_stride) {
  Floats sums[Rows * Columns];
  SAYSO_UNROLL for (Floats& sum : sums) sum = hn::Zero(kF);
  for (Index k = 0; k < width; k += kLanes) {
    SAYSO_UNROLL for (Index i = 0; i < Rows * Columns; ++i) {
      sums[i] = hn::MulAdd(hn::LoadU(kF, x + i / Columns * x_stride + k),
                           hn::LoadU(kF, weights + i % Columns * width + k), sums[i]);
    }
  }
  SAYSO_UNROLL for (Index i = 0; i < Rows * Columns; ++i) {
    out[i / Columns * out_stride + i % Columns] = sum_of(sums[i]);
  }
}

inline void multiply_f32(const float* x, Index x_stride, Index rows, const float* weights,
                         Index columns, Index width, float* out, Index out_stride) {
  for (Index r = 0; r < rows; r += kTileVectors) {
    for (Index c = 0; c < columns; c += 4) {
      with_constant<kTileVectors>(rows - r, [&](auto height) {
        with_constant<4>(columns - c, [&](auto breadth) {
          multiply_f32_tile<decltype(height)::value, breadth>(x + r * x_stride, x_stride,
                                                              weights + c * width, width,
                                                              out + r * out_stride + c, out_stride);
        });
      });
    }
  }
}

inline float log_sum_exp(const float* x) {
  Floats top = hn::LoadU(kF, x);
  for (Index i = kLanes; i < kWidthStep; i += kLanes) top = hn::Max(top, hn::LoadU(kF, x + i));
  top = hn::MaxOfLanes(kF, top);
  Floats sum = hn::Zero(kF);
  for (Index i = 0; i < kWidthStep; i += kLanes) {
    sum += power_of_two<6>((hn::LoadU(kF, x + i) - top) * hn::Set(kF, kLog2E));
  }
  return hn::GetLane(top) + __builtin_logf(sum_of(sum));
}

inline Index spin(Index rounds) {
  constexpr Index kSteps = 500;
  Word operands[kSteps + kPanel] = {};
  Index stride = 1;
  asm("" : "+r"(stride));  // or GCC shares products between rows, and spills them
  Tile<kTileRows, kTileVectors> tile;
  for (Index done = 0; done < rounds; done += kSteps) {
    tile.multiply<dot_int8>(operands, stride, 1, operands, 0, kSteps);
    asm volatile("" : : "r"(operands), "r"(&tile) : "memory");  // or the work is folded away
  }
  return rounds * kTileRows * kTileVectors * kLanes * 8;
}

}  // namespace sayso::cpu::SAYSO_ISA
