#pragma once

#include <cmath>
#include <vector>

#include "backend/activation.h"
#include "checkpoint/tensor.h"

// What a model tells a back end about its parts, and the handles that it gets for them.
namespace sayso {

// Something that a back end has prepared in a form of its own. Models hold these and pass them
// back.
template <class Tag>
struct Opaque {
  virtual ~Opaque() = default;
};
using Rows = Opaque<struct RowsTag>;              // activations, [row of the pass, width]
using Linear = Opaque<struct LinearTag>;          // see LinearSpec
using Table = Opaque<struct TableTag>;            // [token, width]: embeddings, or the output head
using Attention = Opaque<struct AttentionTag>;    // see AttentionSpec
using Recurrence = Opaque<struct RecurrenceTag>;  // see RecurrenceSpec
using Experts = Opaque<struct ExpertsTag>;        // see ExpertsSpec

// RMS normalisation. `gains` are its weights, and without them it does nothing.
struct Norm {
  std::vector<float> gains;
  float epsilon = 0;
};

// (x - mean) / sqrt(variance + epsilon) * gains + bias.
struct LayerNorm {
  std::vector<float> gains;
  std::vector<float> bias;
  float epsilon = 0;
};

// The range that values are clamped to.
struct Bounds {
  float low = -INFINITY;
  float high = INFINITY;

  [[nodiscard]] bool clamps() const { return low > -INFINITY || high < INFINITY; }
};

// activation(clamp(weights * clamp(norm(x)) + bias)).
struct LinearSpec {
  struct Part {
    Tensor weights;            // [outputs, inputs]
    std::vector<float> bias;   // [outputs], or empty
    std::vector<Index> order;  // output i is row order[i] of the weights and bias; empty for all

    [[nodiscard]] Index outputs() const { return order.empty() ? weights.rows : std::ssize(order); }
    [[nodiscard]] Index row_of(Index output) const {
      return order.empty() ? output : order[output];
    }
  };

  Norm norm;
  std::vector<Part> parts;  // fused projections: outputs side by side, or a GLU's gate and up
  Activation activation = Activation::none;
  Bounds input_bounds = {};
  Bounds output_bounds = {};

  [[nodiscard]] Index inputs() const { return parts.front().weights.width; }
  // The norm's gain to fold into an input channel's weights; 1 if a clamp lies between the two.
  [[nodiscard]] float folded_gain(Index input) const {
    return !input_bounds.clamps() && input < std::ssize(norm.gains) ? norm.gains[input] : 1;
  }
};

// One layer's grouped-query attention, with RoPE on the dimension pairs (i, i + pairs).
struct AttentionSpec {
  Index heads = 0;
  Index key_heads = 0;
  Index head_dim = 0;
  Norm query_norm;                         // per head, before RoPE
  Norm key_norm;                           // likewise
  std::vector<float> frequencies;          // [pairs], radians per position
  const Attention* shares_with = nullptr;  // an earlier layer, whose KV cache this one uses
  float scale = 0;                         // of the scores; 0 for 1 / sqrt(head_dim)
  Index window = 0;  // sliding window, from the row or its bidirectional run's start; 0 for none
  Norm value_norm = {};          // per head
  bool values_are_keys = false;  // V is K before its norm and RoPE; the rows then hold K alone
  std::vector<Index> axes = {};  // [pairs], each one's M-RoPE axis in Row::shifts; empty for 0
  bool sees_runs = true;         // attends bidirectionally within runs; if not, only on a canvas

  [[nodiscard]] float score_scale() const {
    return scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(head_dim));
  }
  // The column at which V starts in a fused [K, V] row.
  [[nodiscard]] Index values_at() const { return values_are_keys ? 0 : key_heads * head_dim; }
};

// Local causal attention over the pass as one sequence, with a learned relative-position key added
// for each distance. Scores s are soft-capped to cap * tanh(s / cap).
struct NearbySpec {
  Index heads = 0;
  std::vector<float> query_scales = {};  // [head_dim]
  float key_scale = 1;
  std::vector<float> distance_keys = {};  // [distance, heads, head_dim]
  float cap = 0;
};

// silu(norm(x)) of a depthwise causal convolution along the rows of a pass.
struct ConvolutionSpec {
  std::vector<float> filters;  // [tap, channel]; the last tap is the row's own
  Norm norm;
};

// One layer's gated delta rule. Its input rows hold [queries, keys, values] of every head, and then
// for each value head the logit of its write strength (beta) and, after those, of its decay.
struct RecurrenceSpec {
  static constexpr Index kMostTaps = 4;

  Index depth = 0;  // the layers up to and including this one
  Index key_heads = 0;
  Index value_heads = 0;
  Index key_dim = 0;
  Index value_dim = 0;
  bool tiled_heads = false;  // value head h goes with key head h % key_heads, not h / group
  Tensor filters = {};       // [channel, tap]: the causal convolution ahead of the rule
  // By value head. The state decays by exp(rate * softplus(logit + bias)), with negative rates.
  std::vector<float> decay_rates = {};
  std::vector<float> decay_biases = {};
  Norm out_norm = {};  // per head

  [[nodiscard]] Index channels() const { return 2 * key_heads * key_dim + value_heads * value_dim; }
  [[nodiscard]] Index key_head_of(Index head) const {
    return tiled_heads ? head % key_heads : head / (value_heads / key_heads);
  }
  [[nodiscard]] std::vector<float> filters_by_tap() const;  // [kMostTaps, channel]
  void check(Index largest_head) const;  // throws unless a back end with that limit can run it
};

// A mixture of GeGLU experts. Their weights are read straight from the checkpoint.
struct ExpertsSpec {
  Norm router_norm;
  Tensor router;  // [expert, width]
  Index chosen = 0;
  std::vector<float> scales = {};  // by expert, multiplies its routing weight
  Norm norm = {};
  struct Expert {
    Tensor gate;  // [hidden, width]
    Tensor up;    // likewise
    Tensor down;  // [width, hidden]
  };
  std::vector<Expert> experts = {};
};

// A token's row of a table is token * stride + offset.
struct Lookup {
  float scale = 1;
  Index stride = 1;
  Index offset = 0;
  bool yields_to_towers = true;  // a row with an image or audio embedding gets that, unscaled
};

// sum = (sum + norm(x)) * scale.
struct Merge {
  Norm norm;
  float scale = 1;
  float canvas_scale = scale;
};

}  // namespace sayso
