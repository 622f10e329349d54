#include "models/qwen35/qwen35.h"

#include <cmath>

#include "models/blocks.h"
#include "models/qwen35/config.h"

namespace sayso::qwen35 {
namespace {

// Has either `recurrence`, or `attention` and `queries`.
struct Layer {
  std::unique_ptr<Linear> inputs;  // projects what is cached: K and V, or the delta rule's inputs
  std::unique_ptr<Recurrence> recurrence;
  std::unique_ptr<Attention> attention;
  std::unique_ptr<Linear> queries;
  std::unique_ptr<Linear> gate;
  std::unique_ptr<Linear> out;
  FeedForward feed_forward;
};

// Safetensors store an RMS norm's weight minus 1.
Norm read_norm(ModelReader& reader, const Name& name, Index width, float epsilon) {
  Norm norm = reader.norm(name, width, epsilon);
  for (float& gain : norm.gains) gain += reader.is_gguf() ? 0 : 1;
  return norm;
}

void load_recurrence(ModelReader& reader, Backend& backend, const Config& c, Index index,
                     const Norm& norm, Layer& layer) {
  const Name prefix = layer_prefix(c.root, index) + Name{"linear_attn.", ""};
  RecurrenceSpec spec = c.recurrence;
  const Index heads = spec.value_heads;
  const Index values = heads * spec.value_dim;
  spec.depth = index + 1;
  spec.filters = reader.weights(prefix + Name{"conv1d", "ssm_conv1d"}, spec.channels(), c.taps);
  spec.decay_biases = reader.tensor(prefix + Name{"dt_bias", "ssm_dt.bias"}, 1, heads).decode();
  spec.decay_rates = reader.tensor(prefix + Name{"A_log", "ssm_a"}, 1, heads).decode();
  for (float& rate : spec.decay_rates) rate = reader.is_gguf() ? rate : -std::exp(rate);
  spec.out_norm = reader.norm(prefix + Name{"norm", "ssm_norm"}, spec.value_dim, c.epsilon);

  const auto channels =
      reader.part(prefix + Name{"in_proj_qkv", "attn_qkv"}, spec.channels(), c.width);
  const auto strengths = reader.part(prefix + Name{"in_proj_b", "ssm_beta"}, heads, c.width);
  const auto decays = reader.part(prefix + Name{"in_proj_a", "ssm_alpha"}, heads, c.width);
  const auto gate = reader.part(prefix + Name{"in_proj_z", "attn_gate"}, values, c.width);
  const auto out = reader.part(prefix + Name{"out_proj", "ssm_out"}, c.width, values);
  layer.inputs = backend.make_linear({norm, {channels, strengths, decays}});
  layer.recurrence = backend.make_recurrence(spec);
  layer.gate = backend.make_linear({norm, {gate}, Activation::silu});
  layer.out = backend.make_linear({{}, {out}});
}

void load_attention(ModelReader& reader, Backend& backend, const Config& c, Index index,
                    const Norm& norm, Layer& layer) {
  const Name prefix = layer_prefix(c.root, index) + Name{"self_attn.", "attn_"};
  AttentionSpec spec = c.attention;
  const Index dim = spec.head_dim;
  spec.query_norm = read_norm(reader, prefix + Name{"q_norm", "q_norm"}, dim, c.epsilon);
  spec.key_norm = read_norm(reader, prefix + Name{"k_norm", "k_norm"}, dim, c.epsilon);

  // Each head's rows of queries are followed by its rows of gates.
  auto queries = reader.part(prefix + Name{"q_proj", "q"}, 2 * spec.heads * dim, c.width);
  auto gate = queries;
  gate.weights.name += " gate";
  for (Index row = 0; row < queries.weights.rows; ++row)
    (row / dim % 2 == 0 ? queries : gate).order.push_back(row);
  const auto keys = reader.part(prefix + Name{"k_proj", "k"}, spec.key_heads * dim, c.width);
  const auto values = reader.part(prefix + Name{"v_proj", "v"}, spec.key_heads * dim, c.width);
  const auto out = reader.part(prefix + Name{"o_proj", "output"}, c.width, spec.heads * dim);
  layer.inputs = backend.make_linear({norm, {keys, values}});
  layer.attention = backend.make_attention(spec);
  layer.queries = backend.make_linear({norm, {queries}});
  layer.gate = backend.make_linear({norm, {gate}, Activation::sigmoid});
  layer.out = backend.make_linear({{}, {out}});
}

class Qwen35 final : public Model {
 public:
  Qwen35(ModelReader& reader, Backend& backend) : backend_(backend) {
    const Config c = Config::read(reader);
    tables_ = TokenTables::load(reader, backend, c.root, c.width, false);
    final_norm_ = read_norm(reader, {c.root + "norm", "output_norm"}, c.width, c.epsilon);
    for (Index i = 0; i < c.layers; ++i) {
      const Name prefix = layer_prefix(c.root, i);
      const auto norm = [&](const Name& name) {
        return read_norm(reader, prefix + name, c.width, c.epsilon);
      };
      const bool recurrent = reader.has_weights(prefix + Name{"linear_attn.conv1d", "ssm_conv1d"});
      Layer& layer = layers_.emplace_back();
      (recurrent ? load_recurrence : load_attention)(reader, backend, c, i,
                                                     norm({"input_layernorm", "attn_norm"}), layer);
      layer.feed_forward = FeedForward::load(
          reader, backend, prefix, norm({"post_attention_layernorm", "post_attention_norm"}),
          c.width, c.hidden, Activation::swiglu);
    }
    reader.check_all_used();
    shape_ = {tables_.vocabulary, c.context, c.width, c.layers, reader.products()};

    const Index query_width = c.attention.heads * c.attention.head_dim;
    const Index value_width = c.recurrence.value_heads * c.recurrence.value_dim;
    residual_ = backend.make_rows(c.width);
    hidden_ = backend.make_rows(c.hidden);
    queries_ = backend.make_rows(query_width);
    attending_ = {backend.make_rows(2 * c.attention.key_heads * c.attention.head_dim),
                  backend.make_rows(query_width), backend.make_rows(query_width)};
    recurring_ = {backend.make_rows(c.recurrence.channels() + 2 * c.recurrence.value_heads),
                  backend.make_rows(value_width), backend.make_rows(value_width)};
  }

  [[nodiscard]] ModelShape shape() const override { return shape_; }

  void run(const Pass& pass) override {
    backend_.begin(pass);
    backend_.embed(*tables_.embeddings, {}, *residual_);
    for (const Layer& layer : layers_) {
      const auto& [inputs, mixed, gates] = layer.attention ? attending_ : recurring_;
      backend_.project(*layer.inputs, *residual_, *inputs);
      if (layer.attention) {
        backend_.write_cache(*layer.attention, *inputs);
      } else {
        backend_.write_cache(*layer.recurrence, *inputs);
      }
      if (&layer == &layers_.back()) backend_.keep_read_rows(*residual_);
      if (layer.attention) {
        backend_.project(*layer.queries, *residual_, *queries_);
        backend_.attend(*layer.attention, *queries_, *mixed);
      } else {
        backend_.recur(*layer.recurrence, *mixed);
      }
      backend_.project(*layer.gate, *residual_, *gates);
      backend_.multiply(*gates, *mixed);
      backend_.project_onto(*layer.out, *mixed, *residual_);
      layer.feed_forward.add_onto(backend_, *residual_, *hidden_, *residual_);
      if (!backend_.end_layer(*residual_)) return;
    }
    backend_.read_logits(final_norm_, *tables_.head, 0, *residual_);
  }

 private:
  struct MixerRows {
    std::unique_ptr<Rows> inputs;
    std::unique_ptr<Rows> mixed;  // [row, heads, a head's values]
    std::unique_ptr<Rows> gates;  // likewise
  };

  Backend& backend_;
  ModelShape shape_;
  TokenTables tables_;
  Norm final_norm_;
  std::vector<Layer> layers_;

  std::unique_ptr<Rows> residual_;  // [row, width]
  std::unique_ptr<Rows> hidden_;    // [row, hidden]
  std::unique_ptr<Rows> queries_;   // [row, heads, head_dim]
  MixerRows attending_;
  MixerRows recurring_;
};

}  // namespace

std::unique_ptr<Model> load(const Checkpoint& checkpoint, Backend& backend) {
  ModelReader reader(checkpoint);
  return std::make_unique<Qwen35>(reader, backend);
}

}  // namespace sayso::qwen35
