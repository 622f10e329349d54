#include "models/gemma4/conformer.h"

#include <cmath>
#include <numbers>

#include "base/fail.h"
#include "models/gemma4/towers.h"
#include "models/tower_blocks.h"

namespace sayso::gemma4 {
namespace {

constexpr Index kReach = 12;  // the attention window, including the row itself

Name conformer_layer(Index layer) {
  return {std::format("audio_tower.layers.{}.", layer), std::format("a.blk.{}.", layer)};
}

float softplus(float x) {
  return x > 20 ? x : std::log1p(std::exp(x));
}

// Sinusoidal relative-position encodings, as [distance, sines | cosines].
std::vector<float> distance_waves(Index width) {
  const Index half = width / 2;
  std::vector<float> waves(kReach * width);
  for (Index distance = 0; distance < kReach; ++distance) {
    for (Index i = 0; i < half; ++i) {
      const float angle =
          static_cast<float>(distance) *
          std::pow(1e-4F, static_cast<float>(i) / static_cast<float>(std::max<Index>(1, half - 1)));
      waves[distance * width + i] = std::sin(angle);
      waves[distance * width + half + i] = std::cos(angle);
    }
  }
  return waves;
}

}  // namespace

Conformer::Conformer(ModelReader& reader, Backend& backend, Index width)
    : backend_(backend), width_(width), hidden_(backend.make_rows(4 * width)) {
  // A GGUF has none of these settings, so only the released models' values are accepted.
  for (const auto& [key, value] :
       std::initializer_list<std::pair<std::string, Json>>{{"attention_chunk_size", kReach},
                                                           {"attention_context_left", kReach + 1},
                                                           {"attention_context_right", 0},
                                                           {"residual_weight", 0.5},
                                                           {"gradient_clipping", 1e10},
                                                           {"hidden_act", "silu"}}) {
    reader.require({"/audio_config/" + key, ""}, value);
  }
  for (std::unique_ptr<Rows>& rows : rows_) rows = backend.make_rows(width);
  do {
    const Name prefix = conformer_layer(layers());
    Layer& layer = layers_.emplace_back();
    layer.first = read_feed_forward(reader, prefix, false);
    read_attention(reader, prefix, layer);
    read_convolution(reader, prefix, layer);
    layer.second = read_feed_forward(reader, prefix, true);
    layer.norm = reader.norm(prefix + Name{"norm_out", "ln2"}, width, kTowerEpsilon);
  } while (reader.has_weights(conformer_layer(layers()) + Name{"norm_out", "ln2"}));
}

Conformer::FeedForward Conformer::read_feed_forward(ModelReader& reader, const Name& layer,
                                                    bool second) {
  const auto name = [&](const char* safetensors, const char* gguf) {
    return layer + Name{second ? "feed_forward2." : "feed_forward1.", gguf} +
           Name{safetensors, second ? "_1" : ""};
  };
  const Norm before = reader.norm(name("pre_layer_norm", "ffn_norm"), width_, kTowerEpsilon);
  Norm after = reader.norm(name("post_layer_norm", "ffn_post_norm"), width_, kTowerEpsilon);
  for (float& gain : after.gains) gain /= 2;
  return {backend_.make_linear(read_clamped(reader, name("ffw_layer_1", "ffn_up"), 4 * width_,
                                            width_, before, Activation::silu)),
          backend_.make_linear(
              read_clamped(reader, name("ffw_layer_2", "ffn_down"), width_, 4 * width_)),
          {after}};
}

void Conformer::read_attention(ModelReader& reader, const Name& prefix, Layer& layer) {
  const auto square = [&](const Name& name, const Norm& norm) {
    return backend_.make_linear(read_clamped(reader, prefix + name, width_, width_, norm));
  };
  const Norm before =
      reader.norm(prefix + Name{"norm_pre_attn", "attn_pre_norm"}, width_, kTowerEpsilon);
  layer.keys = square({"self_attn.k_proj", "attn_k"}, before);
  layer.values = square({"self_attn.v_proj", "attn_v"}, before);
  layer.queries = square({"self_attn.q_proj", "attn_q"}, before);
  layer.attention_out = square({"self_attn.post", "attn_out"}, {});
  layer.after_attention = {
      reader.norm(prefix + Name{"norm_post_attn", "attn_post_norm"}, width_, kTowerEpsilon)};

  NearbySpec& spec = layer.attention;
  spec.heads = reader.count({"/audio_config/num_attention_heads", "audio.attention.head_count"});
  spec.cap = reader.number({"/audio_config/attention_logit_cap", ""}, 50);
  if (width_ % spec.heads != 0 || spec.cap > 80)
    fail(ErrorCode::bad_model,
         "an audio tower of width {} cannot have {} heads and scores up to {}", width_, spec.heads,
         spec.cap);
  const Index dim = width_ / spec.heads;
  spec.query_scales =
      reader.tensor(prefix + Name{"self_attn.per_dim_scale", "per_dim_scale.weight"}, 1, dim)
          .decode();
  for (float& scale : spec.query_scales) {  // a GGUF stores them after the softplus
    scale = (reader.is_gguf() ? scale : softplus(scale)) * std::numbers::log2e_v<float> /
            std::sqrt(static_cast<float>(dim));
  }
  spec.key_scale = softplus(1) * std::numbers::log2e_v<float>;
  const auto of_distance =
      reader.part(prefix + Name{"self_attn.relative_k_proj", "attn_k_rel"}, width_, width_);
  spec.distance_keys =
      Projector(backend_, {{{}, {of_distance}}}).run(backend_, distance_waves(width_));
}

void Conformer::read_convolution(ModelReader& reader, const Name& prefix, Layer& layer) {
  const auto name = [&](const char* safetensors, const char* gguf) {
    return prefix + Name{"lconv1d.", ""} + Name{safetensors, gguf};
  };
  const LinearSpec both =
      read_clamped(reader, name("linear_start", "conv_pw1"), 2 * width_, width_,
                   reader.norm(name("pre_layer_norm", "conv_norm"), width_, kTowerEpsilon));
  const auto half = [&](Index first, Activation activation) {
    LinearSpec spec = both;
    spec.parts = {{both.parts[0].weights.slice(first, width_), {}, {}}};
    spec.activation = activation;
    return backend_.make_linear(spec);
  };
  layer.convolved = half(0, Activation::none);
  layer.gate = half(width_, Activation::sigmoid);
  layer.convolution_out =
      backend_.make_linear(read_clamped(reader, name("linear_end", "conv_pw2"), width_, width_));

  const Name filters = name("depthwise_conv1d", "conv_dw");
  const Index taps = reader.size_of(filters) / width_;
  const std::vector<float> by_channel = reader.weights(filters, width_, taps).decode();
  layer.convolution = {by_channel,
                       reader.norm(name("conv_norm", "norm_conv"), width_, kTowerEpsilon)};
  for (Index i = 0; i < std::ssize(by_channel); ++i)
    layer.convolution.filters[i % taps * width_ + i / taps] = by_channel[i];
}

void Conformer::run(const FeedForward& block, Rows& residual) {
  backend_.project(*block.up, residual, *hidden_);
  backend_.project(*block.down, *hidden_, *rows_[0]);
  backend_.merge(block.after, *rows_[0], residual);
}

void Conformer::run_layer(Index index, Rows& residual) {
  const Layer& layer = layers_[index];
  const auto& [a, b, c, mixed] = rows_;
  run(layer.first, residual);

  backend_.project(*layer.keys, residual, *a);
  backend_.project(*layer.values, residual, *b);
  backend_.project(*layer.queries, residual, *c);
  backend_.attend_nearby(layer.attention, *a, *b, *c, *mixed);
  backend_.project(*layer.attention_out, *mixed, *a);
  backend_.merge(layer.after_attention, *a, residual);

  backend_.project(*layer.convolved, residual, *a);
  backend_.project(*layer.gate, residual, *b);
  backend_.multiply(*b, *a);
  backend_.convolve(layer.convolution, *a, *mixed);
  backend_.project_onto(*layer.convolution_out, *mixed, residual);

  run(layer.second, residual);
  backend_.normalise(layer.norm, residual);
}

}  // namespace sayso::gemma4
