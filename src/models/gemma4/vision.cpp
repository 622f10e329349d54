#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "models/gemma4/towers.h"
#include "models/tower_blocks.h"

namespace sayso::gemma4 {
namespace {

constexpr Index kFrameTokens = 70;

Name named(const std::string& safetensors, const std::string& gguf) {
  return {"vision_tower." + safetensors, "v." + gguf};
}

Name layer_named(Index layer) {
  return named(std::format("encoder.layers.{}.", layer), std::format("blk.{}.", layer));
}

// 2D RoPE rotates each half of a head on its own, so its quarters are the pairs' first and second
// members for x, and then for y. The back end wants all first members first.
Index source_of(Index output, Index head_dim) {
  const Index quarter = head_dim / 4;
  const Index part = output % head_dim / quarter;
  return output + (part == 1 ? quarter : part == 2 ? -quarter : 0);
}

// Each projection has clamps of its own, so they cannot be fused into one matmul.
struct Layer {
  std::unique_ptr<Linear> keys;
  std::unique_ptr<Linear> values;
  std::unique_ptr<Linear> queries;
  std::unique_ptr<Attention> attention;
  std::unique_ptr<Linear> out;
  Merge after_attention;
  std::unique_ptr<Linear> gate;
  std::unique_ptr<Linear> up;
  std::unique_ptr<Linear> down;
  Merge after_feed_forward;
};

class Vision final : public Tower {
 public:
  Vision(ModelReader& reader, const TowerOptions& options)
      : most_tokens_(options.picture_tokens),
        planar_(reader.is_gguf()),
        group_(reader.count({"/vision_config/pooling_kernel_size", ""}, 3)),
        width_(reader.size_of(layer_named(0) + Name{"input_layernorm", "ln1"})),
        hidden_(reader.rows_of(layer_named(0) + Name{"mlp.up_proj.linear", "ffn_up"})),
        backend_(options.make_backend(most_tokens_ * group_ * group_)) {
    reader.require({"/vision_config/hidden_activation", ""}, "gelu_pytorch_tanh");
    const Name patches = named("patch_embedder.input_proj", "patch_embd");
    patch_ = side_of(reader.size_of(patches), 3 * width_, "patch");
    patches_ = backend_->make_linear({{}, {reader.part(patches, width_, 3 * patch_ * patch_)}});
    read_positions(reader);
    do {
      layers_.push_back(read_layer(reader));
    } while (reader.has_weights(layer_named(std::ssize(layers_)) + Name{"input_layernorm", "ln1"}));

    const auto standard = [&](const char* name, float fallback) {
      return reader.has_tensor(named(name, name))
                 ? reader.tensor(named(name, name), 1, width_).decode()
                 : std::vector<float>(width_, fallback);
    };
    means_ = standard("std_bias", 0);
    scales_ = standard("std_scale", 1);
    projector_ = Projector(
        *backend_,
        {read_embedder(reader, {"embed_vision.embedding_projection", "mm.input_projection"},
                       width_)});

    pixels_ = backend_->make_rows(3 * patch_ * patch_);
    for (auto* rows : {&residual_, &branch_, &spare_}) *rows = backend_->make_rows(width_);
    for (auto* rows : {&gates_, &hidden_rows_}) *rows = backend_->make_rows(hidden_);
    backend_->reserve_slots(most_tokens_ * group_ * group_);
  }

  [[nodiscard]] Index width() const override { return projector_.width(); }

  [[nodiscard]] std::vector<MediumPiece> lay_out(const MediumSize& medium) const override {
    return {{"<|image>", grid_for(medium).groups()}, {"<image|>"}};
  }

  std::vector<float> encode(const Medium& medium, const std::stop_token& stop) override {
    const PatchGrid grid = grid_for(medium);
    const Picture picture = resized({medium.width, medium.height, medium.rgb},
                                    grid.columns * patch_, grid.rows * patch_, Filter::bicubic);
    const TowerPass pass(*backend_, grid);
    backend_->import_rows(grid.cut(picture, planar_), *pixels_);
    backend_->import_rows(positions_on(grid), *residual_);
    backend_->project_onto(*patches_, *pixels_, *residual_);
    for (const Layer& layer : layers_) {
      if (stop.stop_requested()) throw cancellation();
      run(layer);
    }
    return projector_.run(*backend_, pooled(pass.take(*residual_, width_)));
  }

 private:
  // Only the start of each axis's table is ever reached.
  void read_positions(ModelReader& reader) {
    const Tensor& table = reader.tensor(
        named("patch_embedder.position_embedding_table", "position_embd.weight"), width_);
    const Index reach = most_tokens_ * group_;
    if (reach > table.rows / 2) {
      fail(ErrorCode::invalid, "`picture_tokens` is {}, and this tower has positions for {}",
           most_tokens_, table.rows / 2 / group_);
    }
    across_ = table.slice(0, reach).decode();
    down_ = table.slice(table.rows / 2, reach).decode();
  }

  Layer read_layer(ModelReader& reader) {
    const Name prefix = layer_named(std::ssize(layers_));
    const auto norm = [&](const Name& name) {
      return reader.norm(prefix + name, width_, kTowerEpsilon);
    };
    const Name query_norm = prefix + Name{"self_attn.q_norm", "attn_q_norm"};
    const Index dim = reader.size_of(query_norm);
    if (dim == 0 || width_ % dim != 0)
      fail(ErrorCode::bad_model, "heads of {} do not divide a width of {}", dim, width_);

    AttentionSpec spec = patch_attention(
        width_ / dim, dim, reader.number({"/vision_config/rope_parameters/rope_theta", ""}, 100),
        true);
    const auto head_norm = [&](const Name& name) {
      const Norm stored = reader.norm(name, dim, kTowerEpsilon);
      Norm paired = stored;
      for (Index i = 0; i < dim; ++i) paired.gains[i] = stored.gains[source_of(i, dim)];
      return paired;
    };
    spec.query_norm = head_norm(query_norm);
    spec.key_norm = head_norm(prefix + Name{"self_attn.k_norm", "attn_k_norm"});
    spec.value_norm = {std::vector<float>(dim, 1), kTowerEpsilon};
    spec.scale = 1;
    // No layer needs an earlier one's keys and values, so all reuse the first one's KV cache.
    if (!layers_.empty()) spec.shares_with = layers_.front().attention.get();

    const Norm input_norm = norm({"input_layernorm", "ln1"});
    const auto of_input = [&](const Name& name, bool turned) {
      LinearSpec linear = read_clamped(reader, prefix + name, width_, width_, input_norm);
      for (Index i = 0; turned && i < width_; ++i)
        linear.parts[0].order.push_back(source_of(i, dim));
      return backend_->make_linear(linear);
    };
    const auto linear = [&](const Name& name, Index outputs, Index inputs, const Norm& before = {},
                            Activation activation = Activation::none) {
      return backend_->make_linear(
          read_clamped(reader, prefix + name, outputs, inputs, before, activation));
    };
    const Norm ffn_norm = norm({"pre_feedforward_layernorm", "ln2"});
    return {of_input({"self_attn.k_proj", "attn_k"}, true),
            of_input({"self_attn.v_proj", "attn_v"}, false),
            of_input({"self_attn.q_proj", "attn_q"}, true),
            backend_->make_attention(spec),
            linear({"self_attn.o_proj", "attn_out"}, width_, width_),
            {norm({"post_attention_layernorm", "attn_post_norm"})},
            linear({"mlp.gate_proj", "ffn_gate"}, hidden_, width_, ffn_norm, Activation::gelu_tanh),
            linear({"mlp.up_proj", "ffn_up"}, hidden_, width_, ffn_norm),
            linear({"mlp.down_proj", "ffn_down"}, width_, hidden_),
            {norm({"post_feedforward_layernorm", "ffn_post_norm"})}};
  }

  void run(const Layer& layer) {
    Backend& backend = *backend_;
    backend.project(*layer.keys, *residual_, *branch_);
    backend.project(*layer.values, *residual_, *spare_);
    backend.write_cache(*layer.attention, *branch_, *spare_);
    backend.project(*layer.queries, *residual_, *branch_);
    backend.attend(*layer.attention, *branch_, *spare_);
    backend.project(*layer.out, *spare_, *branch_);
    backend.merge(layer.after_attention, *branch_, *residual_);
    backend.project(*layer.gate, *residual_, *gates_);
    backend.project(*layer.up, *residual_, *hidden_rows_);
    backend.multiply(*gates_, *hidden_rows_);
    backend.project(*layer.down, *hidden_rows_, *branch_);
    backend.merge(layer.after_feed_forward, *branch_, *residual_);
  }

  // As many whole pooling groups as the token budget allows, at the picture's aspect ratio.
  [[nodiscard]] PatchGrid grid_for(const MediumSize& medium) const {
    const Index most =
        medium.kind == Medium::Kind::frame ? std::min(kFrameTokens, most_tokens_) : most_tokens_;
    const Index unit = patch_ * group_;
    const double scale = std::sqrt(static_cast<double>(most * unit * unit) /
                                   static_cast<double>(medium.width * medium.height));
    const auto groups_along = [&](Index side) {
      return std::clamp<Index>(
          static_cast<Index>(scale * static_cast<double>(side) / static_cast<double>(unit)), 1,
          most);
    };
    return {groups_along(medium.height) * group_, groups_along(medium.width) * group_, patch_,
            group_};
  }

  [[nodiscard]] std::vector<float> positions_on(const PatchGrid& grid) const {
    std::vector<float> positions(grid.count() * width_);
    for (Index patch = 0; patch < grid.count(); ++patch) {
      const float* across = &across_[grid.place(patch).x * width_];
      std::transform(across, across + width_, &down_[grid.place(patch).y * width_],
                     &positions[patch * width_], std::plus());
    }
    return positions;
  }

  // Average-pools each group of patches, multiplies by sqrt(width), and standardises.
  [[nodiscard]] std::vector<float> pooled(std::span<const float> patches) const {
    const Index size = group_ * group_;
    const float factor = std::sqrt(static_cast<float>(width_)) / static_cast<float>(size);
    std::vector<float> groups(patches.size() / size);
    for (Index group = 0; group < std::ssize(groups) / width_; ++group) {
      for (Index i = 0; i < width_; ++i) {
        float sum = 0;
        for (Index patch = 0; patch < size; ++patch)
          sum += patches[(group * size + patch) * width_ + i];
        groups[group * width_ + i] = (sum * factor - means_[i]) * scales_[i];
      }
    }
    return groups;
  }

  Index most_tokens_;
  bool planar_;
  Index group_;
  Index width_;
  Index hidden_;
  Index patch_ = 0;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Linear> patches_;
  std::vector<float> across_;  // [x, width]
  std::vector<float> down_;    // [y, width]
  std::vector<Layer> layers_;
  std::vector<float> means_;
  std::vector<float> scales_;
  Projector projector_;

  std::unique_ptr<Rows> pixels_;
  std::unique_ptr<Rows> residual_;  // [patch, width], like the next two
  std::unique_ptr<Rows> branch_;
  std::unique_ptr<Rows> spare_;
  std::unique_ptr<Rows> gates_;  // [patch, hidden], like the next
  std::unique_ptr<Rows> hidden_rows_;
};

}  // namespace

std::unique_ptr<Tower> load_vision(ModelReader& reader, const TowerOptions& options) {
  if (!reader.has_weights(named("patch_embedder.input_proj", "patch_embd"))) return nullptr;
  return std::make_unique<Vision>(reader, options);
}

}  // namespace sayso::gemma4
