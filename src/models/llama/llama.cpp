#include "models/llama/llama.h"

#include <algorithm>

#include "models/blocks.h"
#include "models/llama/config.h"

namespace sayso::llama {
namespace {

struct Layer {
  std::unique_ptr<Linear> keys_values;
  std::unique_ptr<Linear> queries;
  std::unique_ptr<Attention> attention;
  std::unique_ptr<Linear> attention_out;
  FeedForward feed_forward;
};

// Reorders the rows of queries or keys so that each head has its pairs' first members first.
LinearSpec::Part split_pairs(LinearSpec::Part part, const Config& c) {
  if (!c.interleaved_pairs) return part;
  const Index half = c.head_dim / 2;
  for (Index row = 0; row < part.weights.rows; ++row) {
    const Index within = row % c.head_dim;
    part.order.push_back(row - within + within % half * 2 + within / half);
  }
  return part;
}

Layer load_layer(ModelReader& reader, Backend& backend, const Config& c, Index index) {
  const Name prefix = layer_prefix(c.root, index);
  const auto part = [&](const Name& name, Index outputs, Index inputs) {
    return reader.part(prefix + name, outputs, inputs);
  };
  const auto norm = [&](const Name& name, Index width) {
    return reader.norm(prefix + name, width, c.epsilon);
  };
  const Index query_width = c.heads * c.head_dim;
  const Index key_width = c.key_heads * c.head_dim;

  const LayerConfig& own = c.layers[index];
  AttentionSpec attention{c.heads, c.key_heads, c.head_dim, {}, {}, {}};
  if (own.rope) attention.frequencies = c.frequencies;
  attention.window = own.window;
  if (own.qk_norms) {
    attention.query_norm = norm({"self_attn.q_norm", "attn_q_norm"}, c.head_dim);
    attention.key_norm = norm({"self_attn.k_norm", "attn_k_norm"}, c.head_dim);
  }
  const Norm input_norm = norm({"input_layernorm", "attn_norm"}, c.width);
  const auto query = split_pairs(part({"self_attn.q_proj", "attn_q"}, query_width, c.width), c);
  const auto key = split_pairs(part({"self_attn.k_proj", "attn_k"}, key_width, c.width), c);
  const auto value = part({"self_attn.v_proj", "attn_v"}, key_width, c.width);
  const auto out = part({"self_attn.o_proj", "attn_output"}, c.width, query_width);
  const Norm ffn_norm = norm({"post_attention_layernorm", "ffn_norm"}, c.width);
  return {
      backend.make_linear({input_norm, {key, value}}), backend.make_linear({input_norm, {query}}),
      backend.make_attention(attention), backend.make_linear({{}, {out}}),
      FeedForward::load(reader, backend, prefix, ffn_norm, c.width, c.hidden, Activation::swiglu)};
}

class Llama final : public Model {
 public:
  Llama(ModelReader& reader, Backend& backend) : backend_(backend) {
    const Config c = Config::read(reader);
    tables_ = TokenTables::load(reader, backend, c.root, c.width, false);
    final_norm_ = reader.norm({c.root + "norm", "output_norm"}, c.width, c.epsilon);
    for (Index i = 0; i < std::ssize(c.layers); ++i)
      layers_.push_back(load_layer(reader, backend, c, i));
    reader.check_all_used();
    shape_ = {tables_.vocabulary, c.context, c.width, std::ssize(layers_), reader.products()};
    shape_.exits_early =
        std::ranges::all_of(c.layers, [](const auto& own) { return own.window == 0; });

    residual_ = backend.make_rows(c.width);
    keys_values_ = backend.make_rows(2 * c.key_heads * c.head_dim);
    queries_ = backend.make_rows(c.heads * c.head_dim);
    mixed_ = backend.make_rows(c.heads * c.head_dim);
    hidden_ = backend.make_rows(c.hidden);
  }

  [[nodiscard]] ModelShape shape() const override { return shape_; }

  void run(const Pass& pass) override {
    backend_.begin(pass);
    backend_.embed(*tables_.embeddings, {}, *residual_);
    Index depth = 0;  // that any later token will attend to
    for (const Pass::Row& row : pass.rows)
      depth = std::max<Index>(depth, std::min(row.layers, row.exit_layer));
    const Layer* deepest = &layers_[std::clamp<Index>(depth, 1, shape_.layers) - 1];
    for (const Layer& layer : layers_) {
      backend_.project(*layer.keys_values, *residual_, *keys_values_);
      backend_.write_cache(*layer.attention, *keys_values_);
      // From that layer, later tokens need only the keys and values.
      if (&layer == deepest) backend_.keep_read_rows(*residual_);
      backend_.project(*layer.queries, *residual_, *queries_);
      backend_.attend(*layer.attention, *queries_, *mixed_);
      backend_.project_onto(*layer.attention_out, *mixed_, *residual_);
      layer.feed_forward.add_onto(backend_, *residual_, *hidden_, *residual_);
      if (!backend_.end_layer(*residual_)) return;
    }
    backend_.read_logits(final_norm_, *tables_.head, 0, *residual_);
  }

 private:
  Backend& backend_;
  ModelShape shape_;
  TokenTables tables_;
  Norm final_norm_;
  std::vector<Layer> layers_;

  std::unique_ptr<Rows> residual_;     // [row, width]
  std::unique_ptr<Rows> keys_values_;  // [row, 2, key_heads, head_dim]
  std::unique_ptr<Rows> queries_;      // [row, heads, head_dim]
  std::unique_ptr<Rows> mixed_;        // likewise
  std::unique_ptr<Rows> hidden_;       // [row, hidden]
};

}  // namespace

std::unique_ptr<Model> load(const Checkpoint& checkpoint, Backend& backend) {
  ModelReader reader(checkpoint);
  return std::make_unique<Llama>(reader, backend);
}

}  // namespace sayso::llama
