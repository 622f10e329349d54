#include "models/gemma4/layer.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"

namespace sayso::gemma4 {
namespace {

class LayerLoader {
 public:
  LayerLoader(ModelReader& reader, Backend& backend, const Config& config,
              std::span<const Layer> earlier)
      : reader_(reader),
        backend_(backend),
        c_(config),
        earlier_(earlier),
        index_(std::ssize(earlier)),
        prefix_(layer_prefix(config.root, index_)) {}

  Layer load() {
    load_attention();
    layer_.hidden = reader_.rows_of(prefix_ + Name{"mlp.gate_proj", "ffn_gate"});
    layer_.feed_forward = FeedForward::load(reader_, backend_, prefix_,
                                            norm({"pre_feedforward_layernorm", "ffn_norm"}),
                                            c_.width, layer_.hidden, Activation::geglu);
    layer_.after_feed_forward = {norm({"post_feedforward_layernorm", "post_ffw_norm"})};
    if (c_.chosen_experts > 0) load_experts();
    if (c_.per_layer_width > 0) load_own_embeddings();

    Merge& last = c_.per_layer_width > 0 ? layer_.after_own : layer_.after_feed_forward;
    last.scale = last.canvas_scale =
        values(prefix_ + Name{"layer_scalar", "layer_output_scale.weight"}, 1)[0];
    if (c_.diffusion) {
      last.scale = values(layer_prefix("model.encoder.language_model.", index_) +
                              Name{"layer_scalar", "enc_layer_output_scale.weight"},
                          1)[0];
    }
    return std::move(layer_);
  }

 private:
  Norm norm(const Name& name) { return reader_.norm(prefix_ + name, c_.width, c_.epsilon); }
  std::vector<float> values(const Name& name, Index count) {
    return reader_.tensor(name, 1, count).decode();
  }
  LinearSpec::Part part(const Name& name, Index outputs, Index inputs) {
    return reader_.part(prefix_ + name, outputs, inputs);
  }

  void load_attention() {
    const Name queries = {"self_attn.q_proj", "attn_q"};
    const Norm input_norm = norm({"input_layernorm", "attn_norm"});
    layer_.slides = c_.sliding[index_];
    const Index dim = layer_.head_dim =
        std::max<Index>(2, reader_.rows_of(prefix_ + queries) / c_.heads / 2 * 2);
    layer_.queries = backend_.make_linear({input_norm, {part(queries, c_.heads * dim, c_.width)}});

    AttentionSpec spec{
        c_.heads, 0,
        dim,      reader_.norm(prefix_ + Name{"self_attn.q_norm", "attn_q_norm"}, dim, c_.epsilon),
        {},       Config::frequencies(reader_, layer_.slides, dim)};
    spec.scale = 1;
    spec.window = layer_.slides ? c_.window : 0;
    spec.sees_runs = layer_.slides;
    if (index_ < c_.storing_layers) {
      load_keys_values(input_norm, spec);
    } else {
      share_keys_values(spec);
    }
    layer_.key_heads = spec.key_heads;
    layer_.attention = backend_.make_attention(spec);
    layer_.attention_out = backend_.make_linear(
        {{}, {part({"self_attn.o_proj", "attn_output"}, c_.width, c_.heads * dim)}});
    layer_.after_attention = {norm({"post_attention_layernorm", "post_attention_norm"})};
  }

  void load_keys_values(const Norm& input_norm, AttentionSpec& spec) {
    const Name keys = {"self_attn.k_proj", "attn_k"};
    const Name values = {"self_attn.v_proj", "attn_v"};
    spec.key_heads = std::max<Index>(1, reader_.rows_of(prefix_ + keys) / spec.head_dim);
    if (c_.heads % spec.key_heads != 0) {
      fail(ErrorCode::bad_model, "{} heads cannot share {} heads of keys", c_.heads,
           spec.key_heads);
    }
    spec.key_norm =
        reader_.norm(prefix_ + Name{"self_attn.k_norm", "attn_k_norm"}, spec.head_dim, c_.epsilon);
    spec.value_norm = {std::vector<float>(spec.head_dim, 1), c_.epsilon};
    spec.values_are_keys = !layer_.slides && !reader_.has_weights(prefix_ + values);
    const Index width = spec.key_heads * spec.head_dim;
    LinearSpec linear{input_norm, {part(keys, width, c_.width)}};
    if (!spec.values_are_keys) linear.parts.push_back(part(values, width, c_.width));
    layer_.key_value_width = std::ssize(linear.parts) * width;
    layer_.keys_values = backend_.make_linear(linear);
  }

  // Reuses the KV cache of the last layer of its kind (sliding or global) that has one. Some files
  // still hold unused K and V weights for this layer.
  void share_keys_values(AttentionSpec& spec) {
    const auto source = std::find_if(earlier_.rbegin(), earlier_.rend(), [&](const Layer& other) {
      return other.keys_values && other.slides == layer_.slides;
    });
    if (source == earlier_.rend() || source->head_dim != spec.head_dim) {
      fail(ErrorCode::bad_model,
           "layer {} shares keys and values, but no earlier layer has any that fit", index_);
    }
    spec.key_heads = source->key_heads;
    spec.shares_with = source->attention.get();
    reader_.ignore(prefix_ + Name{"self_attn.k_", "attn_k"});
    reader_.ignore(prefix_ + Name{"self_attn.v_", "attn_v"});
  }

  void load_experts() {
    const Name router = prefix_ + Name{"router.proj", "ffn_gate_inp"};
    const Index count = reader_.rows_of(router);
    const Index hidden = c_.expert_hidden;
    if (c_.chosen_experts > count)
      fail(ErrorCode::bad_model, "{} of {} experts cannot be chosen", c_.chosen_experts, count);
    ExpertsSpec spec{
        {values(prefix_ + Name{"router.scale", "ffn_gate_inp.scale"}, c_.width), c_.epsilon},
        reader_.weights(router, count, c_.width),
        c_.chosen_experts,
        values(prefix_ + Name{"router.per_expert_scale", "ffn_down_exps.scale"}, count),
        norm({"pre_feedforward_layernorm_2", "pre_ffw_norm_2"})};
    for (float& gain : spec.router_norm.gains) gain /= std::sqrt(static_cast<float>(c_.width));

    // Some GGUF files store the experts' gate and up projections as separate tensors.
    const bool apart =
        reader_.has_weights(prefix_ + Name{"", "ffn_gate_exps"}) && reader_.is_gguf();
    const Index stride = apart ? hidden : 2 * hidden;
    const auto stack = [&](const char* name) {
      return reader_.tensor(
          prefix_ + Name{"experts.gate_up_proj", apart ? name : "ffn_gate_up_exps.weight"},
          count * stride, c_.width);
    };
    const Tensor gates = stack("ffn_gate_exps.weight");
    const Tensor ups = stack("ffn_up_exps.weight");
    const Tensor downs = reader_.tensor(prefix_ + Name{"experts.down_proj", "ffn_down_exps.weight"},
                                        count * c_.width, hidden);
    for (Index expert = 0; expert < count; ++expert) {
      spec.experts.push_back({gates.slice(expert * stride, hidden),
                              ups.slice((expert + 1) * stride - hidden, hidden),
                              downs.slice(expert * c_.width, c_.width)});
    }
    layer_.experts = backend_.make_experts(spec);
    layer_.dense_norm = norm({"post_feedforward_layernorm_1", "post_ffw_norm_1"});
    layer_.after_experts = {norm({"post_feedforward_layernorm_2", "post_ffw_norm_2"})};
  }

  void load_own_embeddings() {
    const Index own = c_.per_layer_width;
    const Tensor& all =
        reader_.weights({c_.root + "per_layer_model_projection", "per_layer_model_proj"},
                        c_.layers * own, c_.width);
    layer_.own_input = backend_.make_linear({{}, {{all.slice(index_ * own, own), {}, {}}}});
    layer_.own_gate = backend_.make_linear(
        {{}, {part({"per_layer_input_gate", "inp_gate"}, own, c_.width)}, Activation::gelu_tanh});
    layer_.own_out =
        backend_.make_linear({{}, {part({"per_layer_projection", "proj"}, c_.width, own)}});
    layer_.after_own = {norm({"post_per_layer_input_norm", "post_norm"})};
  }

  ModelReader& reader_;
  Backend& backend_;
  const Config& c_;
  std::span<const Layer> earlier_;
  Index index_;
  Name prefix_;
  Layer layer_;
};

}  // namespace

Layer load_layer(ModelReader& reader, Backend& backend, const Config& config,
                 std::span<const Layer> earlier) {
  return LayerLoader(reader, backend, config, earlier).load();
}

}  // namespace sayso::gemma4
