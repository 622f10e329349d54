#pragma once

#include "backend/activation.h"
#include "backend/paths.h"

// The vector code's interface. Its sources are compiled once per instruction set, so they exchange
// only plain data with the rest of the program. Each kernel runs on the calling thread.
namespace sayso::cpu {

// Widths are padded with zeros to a multiple of this, so that no vector loop has a tail.
inline constexpr Index kWidthStep = 64;

// Weights are packed in panels of this many outputs; see Kernels::place_column.
inline constexpr Index kPanel = 64;

// A product goes through its inputs in nearly equal chunks of up to this many. A chunk of a panel
// and the next, which is being fetched, stay in the second-level cache while all rows pass over it.
inline constexpr Index kLargestChunk = 2048;

__attribute__((always_inline)) constexpr Index chunk_of(Index width) {
  const Index chunks = (width + kLargestChunk - 1) / kLargestChunk;
  return (width / kWidthStep + chunks - 1) / chunks * kWidthStep;
}

// Rounded rows lie as [chunk][row][kRowPitch]. A fixed pitch lets one pointer serve a tile's rows,
// and one that is no power of two spreads them over the cache.
inline constexpr Index kRowPitch = kLargestChunk + 64;

// Turns a panel's sums, [row][kPanel], into its columns of the output.
struct Finish {
  const float* row_scales;            // int8 only, like the next two
  const float* column_scales;         // [kPanel]
  const std::int32_t* column_totals;  // of the rounded weights: the cost of the rows' offset
  const float* bias;                  // [kPanel]
  bool clamps;                        // to the next two, ahead of the activation
  float low;
  float high;
  Activation activation;
  bool add;  // to what the output holds
  float* out;
  Index out_stride;
};

struct PanelProduct {
  const std::int8_t* rows;  // from round_row
  Index chunk_stride;
  Index row_count;
  Index width;
  const std::int8_t* panel;
  const std::int8_t* next_panel;  // fetched into the cache meanwhile
  std::int32_t* sums;             // scratch, [row_count][kPanel]
  Finish finish;
};

inline constexpr Index kMaxHeadDim = 512;
inline constexpr Index kTaskQueries = 64;

// One head's key and value for one token is a record: these scales, the key, then the value. Both
// are padded to a multiple of kHeadStep, and are int16 (or float32 for reference).
struct RecordScales {
  float key;
  float log2_value;
  float inverse_value;
  float unused;
};
inline constexpr Index kHeadStep = 32;

// One head's records. Slots come in groups, so that the store's memory is touched in order.
struct Records {
  static constexpr Index kGroup = 16;
  std::byte* start;
  Index group_bytes;
  Index record_bytes;

  [[nodiscard]] __attribute__((always_inline)) std::byte* at(Index slot) const {
    return start + slot / kGroup * group_bytes + slot % kGroup * record_bytes;
  }
};

// What happens to a query or a key before it is used: an optional norm, then the rotation.
struct HeadTurn {
  Index dim;
  Index pairs;         // that are rotated
  const float* gains;  // or nullptr
  float epsilon;
};

// Up to kTaskQueries queries that share one head of keys. Query q of the head is row q / group.
struct AttentionTask {
  Index first_query;
  Index query_count;
  Index group;
  const float* queries;  // [row][group][dim]
  Index query_stride;
  float* out;  // likewise
  Index out_stride;
  HeadTurn turn;
  const float* angles;  // [row][cosines, sines]
  float scale;
  const std::int32_t* origins;   // [row], the position from which its window reaches back
  const std::int32_t* horizons;  // [row], the last position that it sees
  Index window;
  const KeyPage* pages;  // in order of position along every path
  Index page_count;
  Records records;
  float* scratch;  // kAttentionScratch floats
};
inline constexpr Index kAttentionScratch =
    (2 * (kTaskQueries + kPageKeys) * kMaxHeadDim) + kPageKeys * kTaskQueries;

// One head of a run of rows that see each other and nothing else.
struct RunAttention {
  Index rows;
  Index dim;
  float scale;
  const float* keys;  // [row][dim], like the next two
  const float* values;
  const float* queries;
  Index stride;
  float* out;
  Index out_stride;
  float* scratch;  // (dim + rows + 4) * kMostLanes floats
};
inline constexpr Index kMostLanes = 16;

struct AttentionKernels {
  Index value_bytes;
  void (*store)(const float* key, const float* value, Index dim, const Records& records,
                Index slot);
  void (*load)(const Records& records, Index slot, Index dim, float* key, float* value);
  void (*attend)(const AttentionTask& task);
};

// Some consecutive tokens of one value head. A token's record holds each value head's write
// strength and decay as floats, and from `inputs_at` its channels before the convolution.
struct DeltaTask {
  const DeltaStep* steps;
  Index step_count;
  Records records;
  Index inputs_at;       // in bytes
  const float* filters;  // [tap][channel], with room for a vector past the end
  Index channels;
  Index head;
  Index query_at;  // channels, like the next two
  Index key_at;
  Index value_at;
  Index key_dim;
  Index value_dim;
  const float* gains;  // of the output's norm
  float epsilon;
  float* state;  // key_dim * the padded value_dim
  float* out;
  Index out_stride;
  float* scratch;  // 4 * (kDeltaTokens + 1) * kMaxHeadDim floats
};
inline constexpr Index kDeltaTokens = 32;

struct DeltaKernels {
  Index value_bytes;  // of a channel in a record: bfloat16, or float32 for reference
  void (*store)(const float* channels, Index count, std::byte* out);
  void (*load)(const std::byte* channels, Index count, float* out);
  void (*advance)(const DeltaTask& task);
};

// Vector code for a quantised type. `count` values are a whole number of blocks.
struct BlockDecoder {
  void (*to_floats)(const std::byte* blocks, Index count, float* out);
  void (*to_int16)(const std::byte* blocks, Index count, float factor,
                   std::int16_t* out);  // rounded
};

// Rows times four columns, all int16 with lengths of 32000 or less, so that no sum overflows.
struct WordProduct {
  const std::int16_t* const* rows;
  const float* row_scales;
  Index row_count;
  Index width;                  // a multiple of kWidthStep
  const std::int16_t* columns;  // [4][width]
  const float* column_scales;
  float* out;  // [row][4]
  Index out_stride;
  const std::byte* upcoming;  // fetched into the cache meanwhile
  Index upcoming_bytes;
};

struct Kernels {
  // 1 / sqrt(mean(x^2) + epsilon).
  float (*inverse_rms)(const float* x, Index width, float epsilon);
  void (*layer_norm)(float* x, Index width, const float* gains, const float* bias, float epsilon);
  // Multiplies by `factors`, rotates and rounds to [-127, 127]. Returns the scale. A row gets 128
  // added where the processor multiplies unsigned bytes by signed ones.
  using Round = float (*)(const float* x, const float* factors, Index width, float* scratch,
                          std::int8_t* out, Index chunk_stride);
  Round round_row;
  Round round_column;
  Index column_bytes;  // for each kWidthStep inputs. What exceeds them follows the values
  // Puts a rounded column, which lies in one piece, in its place in a panel.
  void (*place_column)(const std::int8_t* rounded, Index width, Index column, std::int8_t* panel);
  void (*multiply_panel)(const PanelProduct& product);
  bool takes_whole_rows;  // as [row][width], in place of chunks
  void (*finish_int8)(const std::int32_t* sums, Index rows, const Finish& finish);

  // out[row][column] = x[row] . weights[column], where `weights` is [columns][width].
  void (*multiply_f32)(const float* x, Index x_stride, Index rows, const float* weights,
                       Index columns, Index width, float* out, Index out_stride);
  void (*finish_f32)(const float* sums, Index rows, const Finish& finish);

  const BlockDecoder* (*find_decoder)(std::uint32_t gguf_id);  // nullptr for a type without blocks
  // The scale at which `x` has a length of 32000 or less.
  float (*word_scale)(const float* x, Index width);
  void (*round_words)(const float* x, Index width, float factor, std::int16_t* out);
  void (*multiply_words)(const WordProduct& product);
  void (*geglu)(float* gates, const float* values, Index width);  // into the gates

  // cap * tanh(x / cap), on kWidthStep values.
  void (*soften)(float* x, float cap);
  // log(sum(exp(x))) of kWidthStep values.
  float (*log_sum_exp)(const float* x);

  // Returns the turned head, which is in `room` unless there was nothing to do.
  const float* (*apply_rope)(const float* head, const HeadTurn& turn, const float* angles,
                             float* room);
  AttentionKernels attention_int16;
  AttentionKernels attention_f32;
  void (*attend_within_run)(const RunAttention& run);
  DeltaKernels delta_bf16;
  DeltaKernels delta_f32;

  // Runs `rounds` of independent int8 dot products in registers. Returns the operations done.
  Index (*spin)(Index rounds);
};

// clang-format off
namespace avx512_vnni { extern const Kernels kKernels; }
namespace avx_vnni { extern const Kernels kKernels; }
namespace avx2 { extern const Kernels kKernels; }
namespace sse4 { extern const Kernels kKernels; }
namespace neon_dot { extern const Kernels kKernels; }
namespace neon { extern const Kernels kKernels; }
namespace wasm { extern const Kernels kKernels; }
// clang-format on

}  // namespace sayso::cpu
