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

// A GEMM splits its K dimension into nearly equal chunks of up to this many inputs. A panel's chunk
// and the next, which is being prefetched, stay in L2 while all rows pass over it.
inline constexpr Index kLargestChunk = 2048;

__attribute__((always_inline)) constexpr Index chunk_of(Index width) {
  const Index chunks = (width + kLargestChunk - 1) / kLargestChunk;
  return (width / kWidthStep + chunks - 1) / chunks * kWidthStep;
}

// Quantised activations are [chunk][row][kRowPitch]. A fixed pitch lets one pointer serve a tile's
// rows, and one that is no power of two spreads them over the cache sets.
inline constexpr Index kRowPitch = kLargestChunk + 64;

// The GEMM epilogue: turns a panel's accumulators, [row][kPanel], into its columns of the output.
struct Finish {
  const float* row_scales;            // int8 only, like the next two
  const float* column_scales;         // [kPanel]
  const std::int32_t* column_totals;  // sums of int8 weights, to cancel the rows' zero point
  const float* bias;                  // [kPanel]
  bool clamps;                        // to [low, high], before the activation
  float low;
  float high;
  Activation activation;
  bool add;  // accumulate into `out`
  float* out;
  Index out_stride;
};

struct PanelProduct {
  const std::int8_t* rows;  // from round_row
  Index chunk_stride;
  Index row_count;
  Index width;
  const std::int8_t* panel;
  const std::int8_t* next_panel;  // prefetched meanwhile
  std::int32_t* sums;             // scratch, [row_count][kPanel]
  Finish finish;
};

inline constexpr Index kMaxHeadDim = 512;
inline constexpr Index kTaskQueries = 64;

// A KV cache record is one head of one token: these scales, the key, then the value. Both are
// padded to a multiple of kHeadStep, and are int16 (or float32 for reference).
struct RecordScales {
  float key;
  float log2_value;
  float inverse_value;
  float unused;
};
inline constexpr Index kHeadStep = 32;

// One head's records by KV slot (one per token). Slots are grouped, so memory is touched in order.
struct Records {
  static constexpr Index kGroup = 16;
  std::byte* start;
  Index group_bytes;
  Index record_bytes;

  [[nodiscard]] __attribute__((always_inline)) std::byte* at(Index slot) const {
    return start + slot / kGroup * group_bytes + slot % kGroup * record_bytes;
  }
};

// What is applied to a query or key head before attention: an optional RMS norm, then RoPE.
struct HeadRope {
  Index dim;
  Index pairs;         // of dimensions that RoPE rotates
  const float* gains;  // or nullptr
  float epsilon;
};

// Up to kTaskQueries queries that share one KV head. Query q belongs to row q / group.
struct AttentionTask {
  Index first_query;
  Index query_count;
  Index group;
  const float* queries;  // [row][group][dim]
  Index query_stride;
  float* out;  // likewise
  Index out_stride;
  HeadRope rope;
  const float* angles;  // [row][cosines, sines]
  float scale;
  const std::int32_t* origins;   // [row], the position that anchors its sliding window
  const std::int32_t* horizons;  // [row], the last position that it attends to
  Index window;
  const KeyPage* pages;  // in order of position along every path
  Index page_count;
  Records records;
  float* scratch;  // kAttentionScratch floats
};
inline constexpr Index kAttentionScratch =
    (2 * (kTaskQueries + kPageKeys) * kMaxHeadDim) + kPageKeys * kTaskQueries;

// One head of bidirectional attention over a run of consecutive rows, without the KV cache.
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

// The gated delta rule on consecutive tokens of one value head. A token's record holds each value
// head's beta and decay as floats, and from `inputs_at` its channels before the convolution.
struct DeltaTask {
  const DeltaStep* steps;
  Index step_count;
  Records records;
  Index inputs_at;       // in bytes
  const float* filters;  // [tap][channel], with room for a vector past the end
  Index channels;
  Index head;
  Index query_at;  // channel offsets, like the next two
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

// Dequantisers for one block format. `count` values are a whole number of blocks.
struct BlockDecoder {
  void (*to_floats)(const std::byte* blocks, Index count, float* out);
  void (*to_int16)(const std::byte* blocks, Index count, float factor,
                   std::int16_t* out);  // rounded
};

// An int16 GEMM of rows by four columns. All have L2 norms of at most 32000, so no sum overflows.
struct WordProduct {
  const std::int16_t* const* rows;
  const float* row_scales;
  Index row_count;
  Index width;                  // a multiple of kWidthStep
  const std::int16_t* columns;  // [4][width]
  const float* column_scales;
  float* out;  // [row][4]
  Index out_stride;
  const std::byte* upcoming;  // prefetched meanwhile
  Index upcoming_bytes;
};

struct Kernels {
  // 1 / sqrt(mean(x^2) + epsilon).
  float (*inverse_rms)(const float* x, Index width, float epsilon);
  void (*layer_norm)(float* x, Index width, const float* gains, const float* bias, float epsilon);
  // Multiplies by `factors`, Hadamard-rotates and quantises to [-127, 127]. Returns the scale.
  // Activations get a zero point of 128 where the ISA multiplies unsigned bytes by signed ones.
  using Round = float (*)(const float* x, const float* factors, Index width, float* scratch,
                          std::int8_t* out, Index chunk_stride);
  Round round_row;
  Round round_column;
  Index column_bytes;  // per kWidthStep inputs: the int8 values, then any multipliers
  // Packs one contiguous quantised column into a panel.
  void (*place_column)(const std::int8_t* rounded, Index width, Index column, std::int8_t* panel);
  void (*multiply_panel)(const PanelProduct& product);
  bool takes_whole_rows;  // as [row][width], in place of chunks
  void (*finish_int8)(const std::int32_t* sums, Index rows, const Finish& finish);

  // out[row][column] = x[row] . weights[column], where `weights` is [columns][width].
  void (*multiply_f32)(const float* x, Index x_stride, Index rows, const float* weights,
                       Index columns, Index width, float* out, Index out_stride);
  void (*finish_f32)(const float* sums, Index rows, const Finish& finish);

  const BlockDecoder* (*find_decoder)(std::uint32_t gguf_id);  // nullptr for a type without blocks
  // The int16 quantisation scale that gives `x` an L2 norm of at most 32000.
  float (*word_scale)(const float* x, Index width);
  void (*round_words)(const float* x, Index width, float factor, std::int16_t* out);
  void (*multiply_words)(const WordProduct& product);
  void (*geglu)(float* gates, const float* values, Index width);  // into the gates

  // Logit soft-capping, cap * tanh(x / cap), on kWidthStep values.
  void (*soft_cap)(float* x, float cap);
  // log(sum(exp(x))) of kWidthStep values.
  float (*log_sum_exp)(const float* x);

  // Returns the head after its norm and RoPE. That is in `room`, unless there was nothing to do.
  const float* (*apply_rope)(const float* head, const HeadRope& rope, const float* angles,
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
