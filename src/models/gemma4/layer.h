#pragma once

#include "models/blocks.h"
#include "models/gemma4/config.h"

namespace sayso::gemma4 {

// Each step adds its normalised output to the residual, and the last one also scales the sum.
struct Layer {
  bool slides = false;
  Index head_dim = 0;
  Index key_heads = 0;
  Index key_value_width = 0;
  Index hidden = 0;

  std::unique_ptr<Linear> keys_values;  // null if it shares an earlier layer's KV cache
  std::unique_ptr<Linear> queries;
  std::unique_ptr<Attention> attention;
  std::unique_ptr<Linear> attention_out;
  Merge after_attention;

  FeedForward feed_forward;
  std::unique_ptr<Experts> experts;  // or null; they run beside the feed-forward block
  Norm dense_norm;
  Merge after_experts;
  Merge after_feed_forward;

  // Per-layer embeddings, if the model has them: a projection of the input embedding is added to a
  // row of their table, and the sum gates a projection of the residual.
  std::unique_ptr<Linear> own_input;
  std::unique_ptr<Linear> own_gate;
  std::unique_ptr<Linear> own_out;
  Merge after_own;
};

// Loads the layer that follows `earlier`.
Layer load_layer(ModelReader& reader, Backend& backend, const Config& config,
                 std::span<const Layer> earlier);

}  // namespace sayso::gemma4
