#include "models/llama/config.h"

#include "base/fail.h"
#include "models/rotary.h"

namespace sayso::llama {

Config Config::read(ModelReader& reader) {
  Config config;
  config.root = reader.architecture() == "idefics3" ? "model.text_model." : "model.";
  config.layers = reader.count({"num_hidden_layers", "block_count"});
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
  reader.require({"use_sliding_window", ""}, false);
  reader.require({"", "attention.causal"}, true);
  reader.require({"", "expert_count"}, 0);

  config.frequencies = read_rotary_frequencies(reader, config.head_dim);
  config.head_norms = reader.architecture() == "qwen3";
  config.interleaved_pairs = reader.is_gguf() && reader.architecture() == "llama";
  return config;
}

}  // namespace sayso::llama
