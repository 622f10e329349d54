#include "models/qwen35/config.h"

#include "base/fail.h"
#include "models/rotary.h"

namespace sayso::qwen35 {
namespace {

AttentionSpec read_attention(ModelReader& reader) {
  AttentionSpec spec;
  spec.heads = reader.count({"num_attention_heads", "attention.head_count"});
  spec.key_heads = reader.count({"num_key_value_heads", "attention.head_count_kv"});
  spec.head_dim = reader.count({"head_dim", "attention.key_length"});
  const float share = reader.number({"rope_parameters/partial_rotary_factor", ""},
                                    reader.number({"partial_rotary_factor", ""}, 0.25F));
  const Index rotary_dim =
      reader.count({"", "rope.dimension_count"},
                   static_cast<Index>(std::min(1.0F, share) * static_cast<float>(spec.head_dim)));
  if (spec.heads % spec.key_heads != 0 || rotary_dim % 2 != 0 || rotary_dim > spec.head_dim) {
    fail(ErrorCode::bad_model,
         "{} heads with RoPE on {} of {} dimensions cannot share {} heads of keys", spec.heads,
         rotary_dim, spec.head_dim, spec.key_heads);
  }
  reader.require({"rope_parameters/rope_type", ""}, "default");
  reader.require({"", "rope.scaling.type"}, "none");
  spec.frequencies = rotary_frequencies(
      reader.number({"rope_parameters/rope_theta", "rope.freq_base"}), rotary_dim);
  // Interleaved M-RoPE: pairs cycle through time, height and width; past its section, time is used.
  const Json* shares = reader.find({"rope_parameters/mrope_section", "rope.dimension_sections"});
  const Json sections = shares != nullptr ? *shares : Json{11, 11, 10};
  if (!sections.is_array() || sections.size() < 3)
    fail(ErrorCode::bad_model, "the model's rotary sections are {:.100}, not three numbers",
         to_text(sections));
  for (Index pair = 0; pair < rotary_dim / 2; ++pair)
    spec.axes.push_back(pair / 3 < sections[pair % 3] ? pair % 3 : 0);
  return spec;
}

RecurrenceSpec read_recurrence(const ModelReader& reader) {
  RecurrenceSpec spec;
  spec.key_heads = reader.count({"linear_num_key_heads", "ssm.group_count"});
  spec.value_heads = reader.count({"linear_num_value_heads", "ssm.time_step_rank"});
  spec.key_dim = reader.count({"linear_key_head_dim", "ssm.state_size"});
  spec.value_dim = reader.is_gguf() ? reader.count({"", "ssm.inner_size"}) / spec.value_heads
                                    : reader.count({"linear_value_head_dim", ""});
  spec.tiled_heads = reader.is_gguf();
  if (spec.value_heads % spec.key_heads != 0) {
    fail(ErrorCode::bad_model, "{} heads of values cannot share {} heads of keys", spec.value_heads,
         spec.key_heads);
  }
  return spec;
}

}  // namespace

Config Config::read(ModelReader& reader) {
  Config config;
  config.root = reader.has_weights({"model.norm", ""}) ? "model." : "model.language_model.";
  config.layers = reader.count({"num_hidden_layers", "block_count"});
  // The multi-token prediction layers come last, and are not needed for next-token logits.
  for (Index extra = reader.count_or_zero({"", "nextn_predict_layers"});
       extra > 0 && config.layers > 1; --extra) {
    reader.ignore({"", std::format("blk.{}.", --config.layers)});
  }
  reader.ignore({"mtp.", ""});
  reader.require({"hidden_act", ""}, "silu");
  config.width = reader.count({"hidden_size", "embedding_length"});
  config.hidden = reader.count({"intermediate_size", "feed_forward_length"});
  config.context = reader.count({"max_position_embeddings", "context_length"});
  config.epsilon = reader.number({"rms_norm_eps", "attention.layer_norm_rms_epsilon"}, 1e-6F);
  config.attention = read_attention(reader);
  config.recurrence = read_recurrence(reader);
  config.taps = reader.count({"linear_conv_kernel_dim", "ssm.conv_kernel"});
  return config;
}

}  // namespace sayso::qwen35
