#include "models/llama/config.h"

#include "base/fail.h"
#include "models/rotary.h"

namespace sayso::llama {
namespace {

// A setting that lists something for each layer, or null.
const Json* per_layer(const ModelReader& reader, const char* key, Index layers) {
  const Json* list = reader.find({key, ""});
  if (list != nullptr && (!list->is_array() || std::ssize(*list) < layers))
    fail(ErrorCode::bad_model, "{} needs an entry for each of the {} layers", key, layers);
  return list;
}

std::vector<LayerConfig> read_layers(const ModelReader& reader) {
  const std::string family = reader.architecture();
  const Index count = reader.count({"num_hidden_layers", "block_count"});
  // SmolLM3 leaves RoPE out of every fourth layer, which its GGUF files do not say.
  const Index no_rope_interval =
      reader.count({"no_rope_layer_interval", ""}, family == "smollm3" ? 4 : count + 1);
  const Json* ropes = per_layer(reader, "no_rope_layers", count);  // despite its name, 1 is RoPE
  const Json* types = per_layer(reader, "layer_types", count);
  const bool any_slides = reader.flag({"use_sliding_window", ""}, false);
  if (any_slides && types == nullptr)
    fail(ErrorCode::bad_model, "use_sliding_window is set, and no layer_types say where");

  std::vector<LayerConfig> layers;
  for (Index i = 0; i < count; ++i) {
    const bool slides = any_slides && (*types)[i] == "sliding_attention";
    layers.push_back({.rope = ropes != nullptr ? (*ropes)[i] != 0 : (i + 1) % no_rope_interval != 0,
                      .window = slides ? reader.count({"sliding_window", ""}) : 0,
                      .qk_norms = family == "qwen3"});
  }
  return layers;
}

}  // namespace

Config Config::read(ModelReader& reader) {
  Config config;
  config.root = reader.architecture() == "idefics3" ? "model.text_model." : "model.";
  config.layers = read_layers(reader);
  config.width = reader.count({"hidden_size", "embedding_length"});
  config.hidden = reader.count({"intermediate_size", "feed_forward_length"});
  config.heads = reader.count({"num_attention_heads", "attention.head_count"});
  config.key_heads = reader.count({"num_key_value_heads", "attention.head_count_kv"}, config.heads);
  config.head_dim = reader.count({"head_dim", "attention.key_length"}, config.width / config.heads);
  config.context = reader.count({"max_position_embeddings", "context_length"});
  config.epsilon = reader.number({"rms_norm_eps", "attention.layer_norm_rms_epsilon"}, 1e-6F);
  if (config.heads % config.key_heads != 0 || config.head_dim % 2 != 0 || config.head_dim == 0) {
    fail(ErrorCode::bad_model, "{} heads of {} dimensions cannot share {} heads of keys",
         config.heads, config.head_dim, config.key_heads);
  }
  reader.require({"hidden_act", ""}, "silu");
  reader.require({"", "expert_count"}, 0);

  config.frequencies = read_rotary_frequencies(reader, config.head_dim);
  config.interleaved_pairs = reader.is_gguf() && !reader.architecture().starts_with("qwen");
  return config;
}

}  // namespace sayso::llama
