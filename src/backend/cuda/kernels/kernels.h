#pragma once

#include <variant>

#include "backend/activation.h"
#include "backend/paths.h"

// The kernels' interface: one struct of arguments for each, with device pointers. A comment in
// parentheses gives its grid of blocks. Accessors are constexpr, so host and device can call them.
namespace sayso::cuda {

inline constexpr int kLanes = 32;  // of a warp
inline constexpr int kWarps = 4;   // of a block
inline constexpr int kThreads = kWarps * kLanes;
inline constexpr int kTile = 64;         // M and N of a block's matmul tile
inline constexpr Index kDepthStep = 16;  // K is padded to a multiple of this

struct Grid {
  Index x;
  Index y = 1;
  Index z = 1;
};

struct Half {
  std::uint16_t bits;
};

enum class Format { f32, f16, bf16 };

constexpr Index size_of(Format format) {
  return format == Format::f32 ? 4 : 2;
}

struct Matrix {
  float* data;
  Index width;

  [[nodiscard]] constexpr float* row(Index index) const { return data + index * width; }
};

// Rows in any format, `pitch` values apart.
struct View {
  void* data;
  Format format;
  Index pitch;
};

// A tensor as its checkpoint has it, at some offset in a block of weights.
struct Stored {
  const std::byte* block;
  Index offset;
  Index row_bytes;
  Index width;
  std::uint32_t type;  // its GGUF id
};

// Without gains it does nothing.
struct RmsNorm {
  const float* gains = nullptr;
  float epsilon = 0;
};

struct Range {
  float low = -__builtin_huge_valf();
  float high = __builtin_huge_valf();
};

// What kernels need of a Pass::Row.
struct RowInfo {
  std::int32_t position;
  std::int32_t slot;
  std::int32_t behind;
  std::int32_t ahead;  // see RowsInPlay::ahead
  std::int32_t shifts[3];
  bool fresh;
  bool on_canvas;
};

// rows.h. All of these have a block for each row.

struct CopyRows {  // pads each row with zeros
  View from;
  View to;
  Index width;
  const std::int32_t* sources = nullptr;  // the source row of each row, or null for the same
};

struct Normalise {  // (row, part): each `width` values of a row on their own
  Matrix in;
  Matrix out;
  Index width;
  RmsNorm norm;
  const float* bias = nullptr;  // makes it a layer norm
  Range range = {};
  const RowInfo* canvas = nullptr;  // if set, only diffusion canvas rows are normalised
};

struct MergeRows {
  Matrix in;
  Matrix sum;
  RmsNorm norm;
  float scale;
  float canvas_scale;
  const RowInfo* rows;
};

struct MultiplyRows {
  Matrix factors;
  Matrix product;
};

struct Convolve {  // see ConvolutionSpec
  Matrix in;
  Matrix out;
  const float* filters;
  Index taps;
  RmsNorm norm;
};

struct AttendNearby {  // see NearbySpec
  Matrix keys;
  Matrix values;
  Matrix queries;
  Matrix out;
  Index dim;
  const float* query_scales;
  float key_scale;
  const float* distance_keys;
  Index distances;
  float cap;
};

struct LogTotals {
  Matrix logits;
  float* out;
};

// linear.h

struct QuantiseRows {  // (row): multiplies by the factors, Hadamard-rotates, quantises to int8
  Matrix in;
  const float* factors;
  Index padded_width;
  bool normalises;  // folds the RMS norm into the row's scale
  float epsilon;
  std::int8_t* out;
  float* scales;
};

struct Finish {  // (row, kColumns of the output): the GEMM epilogue
  static constexpr int kColumns = 4 * kThreads;

  const void* sums;  // int32 if there are scales, or else float32
  Index pitch;
  const float* row_scales;
  const float* column_scales;
  const float* bias;  // or none
  Range range;
  Activation activation;  // a gated one has its values after all the gates
  bool add;
  Matrix out;
};

// stored.h

struct DecodeRows {  // (row): out = or += scale * table[source]
  Stored table;
  const std::int32_t* sources;  // a negative one leaves its row alone
  float scale;
  bool add;
  Matrix out;
};

struct StoredProduct {  // (tile of rows, tile of outputs), in float32
  Matrix in;
  const std::int32_t* rows;  // the input row of each output row, or null for all in order
  Index row_count;
  Stored weights;
  const std::int32_t* order;  // likewise, of the weights for each output
  Index outputs;
  float cap;  // see Backend::read_logits
  Matrix out;
};

// (tile of the width, kTokens of the table): out = scale * shares * table, for up to a tile of
// rows. The vocabulary is split into `parts`, which SumParts adds up.
struct MixTable {
  static constexpr Index kTokens = 128 * kTile;

  Matrix shares;
  Index row_count;
  Stored table;
  float scale;
  Index parts;
  Matrix out;  // [row][part]
};

// experts.h. A "use" is one (token, expert) assignment, numbered row * top_k + its rank.

struct Uses {
  std::int32_t* counts;  // by expert
  std::int32_t* lists;   // [expert][most], in any order
  Index most;
  Index chosen;
};

struct Route {    // (kThreads rows)
  Matrix logits;  // overwritten
  Index row_count;
  const float* scales;
  Uses uses;
  float* shares;  // routing weights, by use
};

struct ScaleRows {  // (row): scales each into fp16's range, and pads it with zeros
  Matrix in;
  View out;
  float* scales;
};

template <class Value>
struct ExpertProduct {  // (tile of outputs, expert, part): a row of the output for each use
  const std::byte* block;
  const Stored* weights;  // [part][expert]
  Index experts;
  Index outputs;  // of each part, which lie side by side
  Uses uses;
  Index uses_per_input;
  View in;
  const float* in_scales;
  Matrix out;
};

struct SumParts {       // (row)
  Matrix in;            // [row][part]
  const float* shares;  // likewise, or none
  Index parts;
  Matrix out;
};

// attention.h. Heads are padded with zeros to a multiple of kDepthStep.

// What is applied to a query or key head before attention: an optional RMS norm, then RoPE.
struct HeadRope {
  Index dim;
  RmsNorm norm = {};
  Index pairs = 0;
  const float* frequencies = nullptr;
  const std::int32_t* axes = nullptr;
};

struct RopeQueries {  // (row, kWarps heads)
  Matrix in;          // starts at the first query column
  Index heads;
  HeadRope rope;
  const RowInfo* rows;
  View out;  // [row][head]
};

struct StoreKeys {  // (row, kWarps heads)
  Matrix keys;      // starts at the first key column; `values` likewise
  Matrix values;
  Index heads;
  HeadRope rope;
  RmsNorm value_norm;
  const RowInfo* rows;
  bool by_place;  // index `records` by active row, not by KV slot
  View records;   // [slot][head][key, value]
};

// (tile of queries, KV head, kSlab of a head's values). With `group` query heads per KV head, query
// q belongs to row q / group.
template <class Value>
struct Attend {
  const Value* queries;
  const Value* records;
  Index heads;
  Index key_heads;
  Index dim;
  const RowInfo* rows;
  Index row_count;
  const KeyPage* pages;
  const std::int32_t* lists;  // [tiles + 1] offsets into this array, then the page indices
  float scale;
  std::int32_t window;
  bool sees_runs;
  Matrix out;
};

// How many values fit in one row of a shared-memory tile.
template <class Value>
inline constexpr int kSlab = 256 / sizeof(Value);

// delta.h

struct DeltaLayer {
  static constexpr int kKeyLanes = 8;  // that share a column of the state, in registers
  static constexpr int kKeyStep = 4 * kKeyLanes;
  static constexpr int kLargestHead = 256;
  static constexpr int kColumns = kThreads / kKeyLanes;  // of a block

  Index key_heads;
  Index value_heads;
  Index key_dim;
  Index value_dim;
  View inputs;   // [slot][channel], before the convolution
  Matrix gates;  // [slot][head][beta, decay]

  [[nodiscard]] constexpr Index key_pitch() const { return round_up(key_dim, kKeyStep); }
  [[nodiscard]] constexpr Index state_floats() const {
    return value_heads * value_dim * key_pitch();
  }
  // A prepared token has padded queries and keys, then its values, then its gates.
  [[nodiscard]] constexpr Index values_at() const { return 2 * key_heads * key_pitch(); }
  [[nodiscard]] constexpr Index gates_at() const { return values_at() + value_heads * value_dim; }
  [[nodiscard]] constexpr Index token_floats() const {
    return round_up(gates_at() + 2 * value_heads, 4);
  }
};

struct StoreDeltaInputs {  // (row)
  DeltaLayer layer;
  Matrix in;
  const RowInfo* rows;
  const float* decay_rates;
  const float* decay_biases;
};

struct PrepareDelta {  // (step)
  DeltaLayer layer;
  const DeltaStep* steps;
  const float* filters;  // [tap][channel]
  Matrix out;
};

struct AdvanceDelta {  // (kColumns of a head's state, value head)
  DeltaLayer layer;
  const std::int32_t* key_head_of;
  const DeltaMove* moves;
  Index move_count;
  const DeltaStep* steps;
  Index first_step;  // the step of the first row of `tokens`
  Matrix tokens;
  Matrix stack;  // with one more state at the end, which lasts from one launch to the next
  Matrix snapshots;
  bool resumes;
  Matrix out;
};

using Kernel =
    std::variant<CopyRows, Normalise, MergeRows, MultiplyRows, Convolve, AttendNearby, LogTotals,
                 QuantiseRows, Finish, DecodeRows, StoredProduct, MixTable, Route, ScaleRows,
                 ExpertProduct<Half>, ExpertProduct<float>, SumParts, RopeQueries, StoreKeys,
                 Attend<Half>, Attend<float>, StoreDeltaInputs, PrepareDelta, AdvanceDelta>;

}  // namespace sayso::cuda
