#pragma once

#include <type_traits>

#include "backend/cuda/kernels/numbers.h"

// Tiled matmul in shared memory, on which attention, experts and the output head are built. Fp16
// uses the tensor cores; float32, for the reference and the head, uses plain multiply-adds. Either
// way a sum depends only on its own row and column.
namespace sayso::cuda {

inline constexpr int kWarpRows = kTile / kWarps;

template <class Value>
struct Tile {
  alignas(16) Value at[kTile][kSlab<Value> + 16 / sizeof(Value)];  // padded, against bank conflicts
};

// A warp's accumulators for kWarpRows rows. Of every eight columns a lane has two, in two rows.
template <int Columns>
struct Sums {
  float at[Columns / 8][4] = {};

  static SAYSO_DEVICE int row(int lower) { return warp() * kWarpRows + lower * 8 + lane() / 4; }
  static SAYSO_DEVICE int column(int eight, int second) {
    return eight * 8 + lane() % 4 * 2 + second;
  }

  // Calls `visit(sum, column)` for those in the lane's upper or lower row.
  template <class Visit>
  SAYSO_DEVICE void each(int lower, const Visit& visit) {
    SAYSO_UNROLLED for (int eight = 0; eight < Columns / 8; ++eight) {
      visit(at[eight][2 * lower], column(eight, 0));
      visit(at[eight][2 * lower + 1], column(eight, 1));
    }
  }
};

// The right operand's layout: [N][K] or [K][N].
enum class RightLayout { by_column, by_depth };

// sums += a * b, for the first `columns` and `depth`. The tiles are filled up to multiples of 16.
template <RightLayout Right, int Columns>
SAYSO_DEVICE void multiply(const Tile<Half>& a, const Tile<Half>& b, int depth, int columns,
                           Sums<Columns>& sums) {
  for (int k = 0; k < depth; k += 16) {
    const Fragment left =
        load_fragment(&a.at[warp() * kWarpRows + lane() % 16][k + lane() / 16 * 8]);
    SAYSO_UNROLLED for (int c = 0; c < Columns; c += 16) {
      if (c >= columns) continue;
      const Fragment right =
          Right == RightLayout::by_column
              ? load_fragment(&b.at[c + lane() / 16 * 8 + lane() % 8][k + lane() / 8 % 2 * 8])
              : load_transposed(&b.at[k + lane() % 16][c + lane() / 16 * 8]);
      multiply_fragments(left, right.pairs[0], right.pairs[1], sums.at[c / 8]);
      multiply_fragments(left, right.pairs[2], right.pairs[3], sums.at[c / 8 + 1]);
    }
  }
}

template <RightLayout Right, int Columns>
SAYSO_DEVICE void multiply(const Tile<float>& a, const Tile<float>& b, int depth, int columns,
                           Sums<Columns>& sums) {
  const float* upper = a.at[sums.row(0)];
  const float* lower = a.at[sums.row(1)];
  const int first = sums.column(0, 0);
  for (int k = 0; k < depth; ++k) {
    SAYSO_UNROLLED for (int i = 0; i < Columns / 4; ++i) {
      if (i / 2 * 8 >= columns) continue;
      const int c = first + i / 2 * 8 + i % 2;
      const float right = Right == RightLayout::by_column ? b.at[c][k] : b.at[k][c];
      float (&four)[4] = sums.at[i / 2];
      four[i % 2] = fmaf(upper[k], right, four[i % 2]);
      four[2 + i % 2] = fmaf(lower[k], right, four[2 + i % 2]);
    }
  }
}

// Fills a tile's first `width` columns from `source(row)`, which is aligned to 16 bytes, or null
// for zeros.
template <class Value, class Source>
SAYSO_DEVICE void copy_tile(Tile<Value>& tile, int width, const Source& source) {
  struct alignas(16) [[gnu::may_alias]] Chunk {
    std::uint32_t words[4];
  };
  constexpr int kValues = sizeof(Chunk) / sizeof(Value);
  constexpr int kPerRow = kSlab<Value> / kValues;
  constexpr int kRowStep = kThreads / kPerRow;
  const int column = thread() % kPerRow * kValues;
  if (column >= width) return;
  Chunk chunks[kTile / kRowStep];  // all loads come first, so that they wait for memory together
  SAYSO_UNROLLED for (int i = 0; i < kTile / kRowStep; ++i) {
    const Value* from = source(i * kRowStep + thread() / kPerRow);
    chunks[i] = from != nullptr ? *reinterpret_cast<const Chunk*>(from + column) : Chunk{};
  }
  SAYSO_UNROLLED for (int i = 0; i < kTile / kRowStep; ++i) *
      reinterpret_cast<Chunk*>(&tile.at[i * kRowStep + thread() / kPerRow][column]) = chunks[i];
}

// Likewise for sources that are not aligned, and only `rows` rows, which zeros pad to a warp's.
template <class Source>
SAYSO_DEVICE void fill_tile(Tile<float>& tile, int rows, int width, const Source& source) {
  const int column = thread() % kSlab<float>;
  for (int row = thread() / kSlab<float>; row < round_up(rows, kWarpRows);
       row += kThreads / kSlab<float>)
    tile.at[row][column] = row < rows && column < width ? source(row)[column] : 0;
}

// How much of [0, total) lies in [first, first + most).
SAYSO_DEVICE int within(Index total, Index first, int most) {
  return static_cast<int>(total - first < most ? total - first : most);
}

}  // namespace sayso::cuda
