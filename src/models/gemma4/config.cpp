#include "models/gemma4/config.h"

#include "base/fail.h"
#include "models/blocks.h"
#include "models/model.h"
#include "models/rotary.h"

namespace sayso::gemma4 {
namespace {

std::vector<bool> read_sliding(const ModelReader& reader, Index layers) {
  const Json* kinds = reader.find({"layer_types", "attention.sliding_window_pattern"});
  if (kinds == nullptr || !kinds->is_array() || std::ssize(*kinds) != layers) {
    fail(ErrorCode::bad_model,
         "the model does not say which of its {} layers have a sliding window", layers);
  }
  std::vector<bool> sliding;
  for (const Json& kind : *kinds)
    sliding.push_back(kind == "sliding_attention" || kind == true || kind == 1);
  return sliding;
}

}  // namespace

Config Config::read(ModelReader& reader, bool diffusion) {
  Config config;
  config.diffusion = diffusion;
  config.root = diffusion                                ? "model.decoder."
                : reader.has_weights({"model.norm", ""}) ? "model."
                                                         : "model.language_model.";
  reader.require({"hidden_activation", ""}, "gelu_pytorch_tanh");
  if (reader.text({"use_bidirectional_attention", ""}, "") == "all") {
    fail(ErrorCode::bad_model,
         "use_bidirectional_attention is \"all\", and Sayso reads text causally");
  }
  config.layers = reader.count({"num_hidden_layers", "block_count"});
  config.storing_layers =
      config.layers - reader.count_or_zero({"num_kv_shared_layers", "attention.shared_kv_layers"});
  config.width = reader.count({"hidden_size", "embedding_length"});
  config.heads = reader.count({"num_attention_heads", "attention.head_count"});
  config.context = reader.count({"max_position_embeddings", "context_length"});
  config.window = reader.count({"sliding_window", "attention.sliding_window"});
  config.per_layer_width =
      reader.count_or_zero({"hidden_size_per_layer_input", "embedding_length_per_layer_input"});
  // Bidirectional attention within an image. A GGUF lacks the setting, but the released models that
  // use it are those without per-layer embeddings.
  config.pictures_are_runs = reader.is_gguf()
                                 ? config.per_layer_width == 0
                                 : reader.text({"use_bidirectional_attention", ""}, "") == "vision";
  if (reader.has_weights(layer_prefix(config.root, 0) + Name{"router.proj", "ffn_gate_inp"})) {
    config.chosen_experts = reader.count({"top_k_experts", "expert_used_count"});
    config.expert_hidden = reader.count({"moe_intermediate_size", "expert_feed_forward_length"});
  }
  config.epsilon = reader.number({"rms_norm_eps", "attention.layer_norm_rms_epsilon"}, 1e-6F);
  config.logit_cap =
      reader.number({"final_logit_softcapping", "final_logit_softcapping"}, diffusion ? 30 : 0);
  config.sliding = read_sliding(reader, config.layers);
  if (diffusion)
    config.canvas =
        std::min(kLongestCanvas,
                 reader.count({"canvas_length", "/diffusion.canvas_length"}, kLongestCanvas));
  return config;
}

std::vector<float> Config::frequencies(ModelReader& reader, bool slides, Index head_dim) {
  const std::string group =
      slides ? "rope_parameters/sliding_attention/" : "rope_parameters/full_attention/";
  std::vector<float> all = rotary_frequencies(
      reader.number({group + "rope_theta", slides ? "rope.freq_base_swa" : "rope.freq_base"},
                    slides ? 1e4F : 1e6F),
      head_dim);
  reader.require({group + "factor", ""}, 1);
  reader.require({group + "rope_type", ""}, slides ? "default" : "proportional");
  if (slides) return all;
  // RoPE rotates only the highest frequencies. A GGUF divides the others by a huge number.
  if (reader.has_weights({"", "rope_freqs"})) {
    divide_by_stored_factors(reader, all);
  } else {
    const float share = std::min(
        1.0F, reader.number({group + "partial_rotary_factor", ""},
                            reader.find({group + "rope_theta", ""}) != nullptr ? 1 : 0.25F));
    std::fill(all.begin() + static_cast<Index>(share * static_cast<float>(head_dim)) / 2, all.end(),
              0.0F);
  }
  return all;
}

}  // namespace sayso::gemma4
