#include "models/bert/bert.h"

#include "base/fail.h"
#include "models/reader.h"

namespace sayso::bert {
namespace {

struct Layer {
  std::unique_ptr<Linear> keys_values_queries;
  std::unique_ptr<Linear> attention_out;
  LayerNorm attention_norm;
  std::unique_ptr<Linear> up;
  std::unique_ptr<Linear> down;
  LayerNorm norm;
};

Name named(std::string name) {
  return {std::move(name), ""};
}

class Bert final : public Model {
 public:
  Bert(ModelReader& reader, Backend& backend) : backend_(backend) {
    if (reader.is_gguf()) {
      fail(ErrorCode::bad_model, "an encoder is read from a folder of safetensors, not from GGUF");
    }
    reader.require(named("hidden_act"), "gelu");
    reader.require(named("position_embedding_type"), "absolute");
    reader.require(named("is_decoder"), false);
    reader.ignore(named("pooler."));
    shape_.width = reader.count(named("hidden_size"));
    shape_.layers = reader.count(named("num_hidden_layers"));
    shape_.context = reader.count(named("max_position_embeddings"));
    const Index hidden = reader.count(named("intermediate_size"));
    heads_ = reader.count(named("num_attention_heads"));
    const float epsilon = reader.number(named("layer_norm_eps"), 1e-12F);
    if (shape_.width % heads_ != 0) {
      fail(ErrorCode::bad_model, "{} heads do not divide a width of {}", heads_, shape_.width);
    }

    load_embeddings(reader, epsilon);
    for (Index i = 0; i < shape_.layers; ++i) {
      layers_.push_back(load_layer(reader, i, hidden, epsilon));
    }
    reader.check_all_used();
    shape_.products_per_token = reader.products();

    residual_ = backend.make_rows(shape_.width);
    projected_ = backend.make_rows(3 * shape_.width);
    mixed_ = backend.make_rows(shape_.width);
    hidden_ = backend.make_rows(hidden);
  }

  [[nodiscard]] ModelShape shape() const override { return shape_; }

  void run(const Pass& pass) override {
    backend_.begin(pass);
    backend_.embed(*words_, {}, *residual_);
    backend_.add_positions(*positions_, *residual_);
    backend_.normalise(input_norm_, *residual_, *residual_);
    for (const Layer& layer : layers_) {
      backend_.project(*layer.keys_values_queries, *residual_, *projected_);
      backend_.attend_bidirectional(heads_, *projected_, *mixed_);
      backend_.project_onto(*layer.attention_out, *mixed_, *residual_);
      backend_.normalise(layer.attention_norm, *residual_, *residual_);
      backend_.project(*layer.up, *residual_, *hidden_);
      backend_.project_onto(*layer.down, *hidden_, *residual_);
      backend_.normalise(layer.norm, *residual_, *residual_);
      if (!backend_.end_layer(*residual_)) return;
    }
  }

 private:
  void load_embeddings(ModelReader& reader, float epsilon) {
    const Index width = shape_.width;
    const Name words = named("embeddings.word_embeddings");
    const Name segments = named("embeddings.token_type_embeddings");
    shape_.vocabulary = reader.rows_of(words);
    words_ = backend_.make_table(reader.weights(words, shape_.vocabulary, width));

    // All text has token type 0, so that embedding is folded into the position embeddings.
    Tensor positions =
        reader.weights(named("embeddings.position_embeddings"), shape_.context, width);
    const std::vector<float> segment =
        reader.weights(segments, reader.rows_of(segments), width).decode();
    position_values_ = positions.decode();
    for (Index i = 0; i < std::ssize(position_values_); ++i)
      position_values_[i] += segment[i % width];
    positions.type = find_weight_type("F32");
    positions.data = std::as_bytes(std::span(position_values_));
    positions_ = backend_.make_table(positions);
    input_norm_ = reader.layer_norm(named("embeddings.LayerNorm"), width, epsilon);
  }

  Layer load_layer(ModelReader& reader, Index index, Index hidden, float epsilon) {
    const Index width = shape_.width;
    const auto name = [&](const char* module) {
      return named(std::format("encoder.layer.{}.{}", index, module));
    };
    const auto square = [&](const char* module) { return reader.part(name(module), width, width); };
    const auto key = square("attention.self.key");
    const auto value = square("attention.self.value");
    const auto query = square("attention.self.query");
    const auto out = square("attention.output.dense");
    const auto up = reader.part(name("intermediate.dense"), hidden, width);
    const auto down = reader.part(name("output.dense"), width, hidden);
    return {backend_.make_linear({{}, {key, value, query}}),
            backend_.make_linear({{}, {out}}),
            reader.layer_norm(name("attention.output.LayerNorm"), width, epsilon),
            backend_.make_linear({{}, {up}, Activation::gelu}),
            backend_.make_linear({{}, {down}}),
            reader.layer_norm(name("output.LayerNorm"), width, epsilon)};
  }

  Backend& backend_;
  ModelShape shape_;
  Index heads_ = 0;
  std::vector<float> position_values_;
  std::unique_ptr<Table> words_;
  std::unique_ptr<Table> positions_;
  LayerNorm input_norm_;
  std::vector<Layer> layers_;

  std::unique_ptr<Rows> residual_;   // [row, width]
  std::unique_ptr<Rows> projected_;  // [row, keys | values | queries]
  std::unique_ptr<Rows> mixed_;      // [row, heads, head_dim]
  std::unique_ptr<Rows> hidden_;     // [row, hidden]
};

}  // namespace

std::unique_ptr<Model> load(const Checkpoint& checkpoint, Backend& backend) {
  ModelReader reader(checkpoint);
  return std::make_unique<Bert>(reader, backend);
}

}  // namespace sayso::bert
