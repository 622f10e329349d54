#pragma once

#include "backend/cuda/kernels/tiles.h"
#include "checkpoint/blocks.h"

// Weights that stay in the checkpoint's format, and are dequantised on the fly.
namespace sayso::cuda {

// The smallest group of values that shares a scale in any block format.
struct Decoded {
  static constexpr int kCount = 16;
  float values[kCount];
};

// Dequantises the group at `start` of a block. All sub-blocks unpack their values alike, so that is
// done once, and threads differ only in which sub-block's scale they keep.
struct Picker : blocks::OneLane {
  template <int Count, class Quantised>
  SAYSO_DEVICE void fill(int first, float scale, float offset, Quantised quantised) const {
    if (first == 0) {
      SAYSO_UNROLLED for (int i = 0; i < Decoded::kCount; ++i) out.values[i] =
          static_cast<float>(quantised(start + i));
    }
    if (first > start || start >= first + Count) return;
    kept_scale = scale;
    kept_offset = offset;
  }
  int start;
  Decoded& out;
  float& kept_scale;
  float& kept_offset;
};

template <class Type>
SAYSO_DEVICE bool decode_as(std::uint32_t type, blocks::Block row, Index first, Decoded& out) {
  if (type != Type::kGgufId) return false;
  float scale = 0;
  float offset = 0;
  Type::decode(row + first / Type::kValues * Type::kBytes,
               Picker{{}, static_cast<int>(first % Type::kValues), out, scale, offset});
  SAYSO_UNROLLED for (float& value : out.values) value = scale * value + offset;
  return true;
}

template <class... Types>
SAYSO_DEVICE bool decode_among(blocks::List<Types...> /*types*/, std::uint32_t type,
                               blocks::Block row, Index first, Decoded& out) {
  return (decode_as<Types>(type, row, first, out) || ...);
}

// With zeros past the row's end.
SAYSO_DEVICE_CALL Decoded decode(const Stored tensor, Index row, Index first) {
  const auto* start =
      reinterpret_cast<blocks::Block>(tensor.block + tensor.offset + row * tensor.row_bytes);
  Decoded out{};
  if (first >= tensor.width || decode_among(blocks::All(), tensor.type, start, first, out))
    return out;
  const Format format = tensor.type == blocks::kF32   ? Format::f32
                        : tensor.type == blocks::kF16 ? Format::f16
                                                      : Format::bf16;
  SAYSO_UNROLLED for (int i = 0; i < Decoded::kCount; ++i) out.values[i] =
      first + i < tensor.width ? load(start, format, first + i) : 0;
  return out;
}

// Fills a tile with the rows `row_of(row)` of a tensor from column `first` on.
template <class Value, class RowOf>
SAYSO_DEVICE void decode_tile(Tile<Value>& tile, int rows, const Stored& tensor, Index first,
                              const RowOf& row_of) {
  constexpr int kPerRow = kSlab<Value> / Decoded::kCount;
  const int column = thread() % kPerRow * Decoded::kCount;
  for (int row = thread() / kPerRow; row < round_up(rows, 16); row += kThreads / kPerRow) {
    const Decoded decoded = row < rows ? decode(tensor, row_of(row), first + column) : Decoded{};
    SAYSO_UNROLLED for (int i = 0; i < Decoded::kCount; ++i)
        store(decoded.values[i], &tile.at[row][column + i]);
  }
}

template <class Value>
struct Operands {
  Tile<Value> left;
  Tile<Value> right;
};

// One output tile of a matmul with the weight rows `row_of(column)`, handed to `emit(sum, row,
// column)`. `input(tile, first, depth)` loads that range of K of the left operand.
template <class Value, class Input, class RowOf, class Emit>
SAYSO_DEVICE void multiply_stored(int rows, const Input& input, int columns, const Stored& weights,
                                  const RowOf& row_of, const Emit& emit) {
  auto& [left, right] = *static_cast<Operands<Value>*>(shared_memory());
  Sums<kTile> sums;
  for (Index first = 0; first < weights.width; first += kSlab<Value>) {
    const int depth = within(weights.width, first, kSlab<Value>);
    sync_block();
    input(left, first, depth);
    decode_tile(right, columns, weights, first, row_of);
    sync_block();
    if (warp() * kWarpRows < rows)
      multiply<RightLayout::by_column>(left, right, depth, columns, sums);
  }
  SAYSO_UNROLLED for (int lower = 0; lower < 2; ++lower) {
    const int row = sums.row(lower);
    sums.each(lower, [&](float sum, int column) {
      if (row < rows && column < columns) emit(sum, row, column);
    });
  }
}

SAYSO_DEVICE void run(const DecodeRows& k) {
  const Index source = k.sources[block().x];
  float* out = k.out.row(block().x);
  if (source < 0) return;
  for (Index at = thread() * Decoded::kCount; at < k.out.width; at += kThreads * Decoded::kCount) {
    const Decoded decoded = decode(k.table, source, at);
    SAYSO_UNROLLED for (int i = 0; i < Decoded::kCount; ++i) {
      if (at + i < k.out.width)
        out[at + i] = decoded.values[i] * k.scale + (k.add ? out[at + i] : 0);
    }
  }
}

template <>
inline constexpr Index kSharedBytes<StoredProduct> = sizeof(Operands<float>);

SAYSO_DEVICE void run(const StoredProduct& k) {
  const Index top = block().x * kTile;
  const Index start = block().y * kTile;
  const auto pick = [](const std::int32_t* list, Index i) { return list != nullptr ? list[i] : i; };
  const int rows = within(k.row_count, top, kTile);
  multiply_stored<float>(
      rows,
      [&](Tile<float>& tile, Index first, int depth) {
        fill_tile(tile, rows, depth,
                  [&](int row) { return k.in.row(pick(k.rows, top + row)) + first; });
      },
      within(k.outputs, start, kTile), k.weights,
      [&](int column) { return pick(k.order, start + column); },
      [&](float sum, int row, int column) {
        k.out.row(top + row)[start + column] = capped(sum, k.cap);
      });
}

template <>
inline constexpr Index kSharedBytes<MixTable> = sizeof(Operands<float>);

SAYSO_DEVICE void run(const MixTable& k) {
  static_assert(kSlab<float> == kTile);
  auto& [shares, table] = *static_cast<Operands<float>*>(shared_memory());
  const Index start = block().x * kTile;
  const int rows = static_cast<int>(k.row_count);
  const int columns = within(k.out.width, start, kTile);
  Sums<kTile> sums;
  const Index part = block().y * MixTable::kTokens;
  for (Index first = part; first < k.shares.width && first < part + MixTable::kTokens;
       first += kTile) {
    const int tokens = within(k.shares.width, first, kTile);
    sync_block();
    fill_tile(shares, rows, tokens, [&](int row) { return k.shares.row(row) + first; });
    decode_tile(table, tokens, k.table, start, [&](int token) { return first + token; });
    sync_block();
    if (warp() * kWarpRows < rows)
      multiply<RightLayout::by_depth>(shares, table, tokens, columns, sums);
  }
  SAYSO_UNROLLED for (int lower = 0; lower < 2; ++lower) {
    sums.each(lower, [&](float sum, int column) {
      if (sums.row(lower) < rows && column < columns)
        k.out.row(sums.row(lower) * k.parts + block().y)[start + column] = sum * k.scale;
    });
  }
}

}  // namespace sayso::cuda
