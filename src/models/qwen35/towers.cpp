#include "models/qwen35/towers.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "models/tower_blocks.h"

namespace sayso::qwen35 {
namespace {

// The model takes up to 16,384 tokens, which would take a CPU minutes. This many cover its grid of
// learned position embeddings.
constexpr Index kPictureTokens = 576;
constexpr Index kFrameTokens = 128;
constexpr Index kFewestTokens = 64;
constexpr float kEpsilon = 1e-6F;

Name named(const std::string& safetensors, const std::string& gguf) {
  return {"visual." + safetensors, gguf};
}

std::vector<PlainEncoder::LayerWeights> read_layers(ModelReader& reader, Index width) {
  std::vector<PlainEncoder::LayerWeights> layers;
  const Index hidden = reader.rows_of(named("blocks.0.mlp.linear_fc1", "v.blk.0.ffn_up"));
  for (Index i = 0; i < reader.count({"/vision_config/depth", "vision.block_count"}); ++i) {
    const Name prefix = named(std::format("blocks.{}.", i), std::format("v.blk.{}.", i));
    auto all = reader.part(prefix + Name{"attn.qkv", "attn_qkv"}, 3 * width, width);
    for (Index row = 0; row < 3 * width; ++row)
      all.order.push_back((row + width) % (3 * width));  // queries last
    layers.push_back({reader.layer_norm(prefix + Name{"norm1", "ln1"}, width, kEpsilon),
                      {all},
                      reader.part(prefix + Name{"attn.proj", "attn_out"}, width, width),
                      reader.layer_norm(prefix + Name{"norm2", "ln2"}, width, kEpsilon),
                      reader.part(prefix + Name{"mlp.linear_fc1", "ffn_up"}, hidden, width),
                      reader.part(prefix + Name{"mlp.linear_fc2", "ffn_down"}, width, hidden)});
  }
  return layers;
}

class Vision final : public Tower {
 public:
  Vision(ModelReader& reader, const TowerOptions& options)
      : most_tokens_(options.picture_tokens > 0 ? options.picture_tokens : kPictureTokens),
        width_(reader.count({"/vision_config/hidden_size", "vision.embedding_length"})),
        patch_(reader.count({"/vision_config/patch_size", "vision.patch_size"})),
        group_(
            reader.count({"/vision_config/spatial_merge_size", "vision.spatial_merge_size"}, 2)) {
    reader.require({"/vision_config/hidden_act", ""}, "gelu_pytorch_tanh");
    const Index heads = reader.count({"/vision_config/num_heads", "vision.attention.head_count"});
    const Name positions = named("pos_embed", "v.position_embd");
    table_side_ = side_of(reader.rows_of(positions), 1, "grid of positions");
    table_ = reader.weights(positions, table_side_ * table_side_, width_).decode();

    const Index joined = group_ * group_ * width_;
    const Name out = named("merger.linear_fc2", "mm.2");
    const auto merge = reader.part(named("merger.linear_fc1", "mm.0"), joined, joined);
    const Index most_patches = most_tokens_ * group_ * group_;
    backend_ = options.make_backend(most_patches);
    encoder_ = std::make_unique<PlainEncoder>(
        *backend_, read_patch_weights(reader),
        patch_attention(heads, width_ / heads,
                        reader.number({"/vision_config/rope_parameters/rope_theta", ""}, 1e4F)),
        read_layers(reader, width_),
        reader.layer_norm(named("merger.norm", "v.post_ln"), width_, kEpsilon));
    projector_ = Projector(*backend_, {{{}, {merge}, Activation::gelu},
                                       {{}, {reader.part(out, reader.rows_of(out), joined)}}});
    backend_->reserve_slots(most_patches);
  }

  [[nodiscard]] Index width() const override { return projector_.width(); }

  [[nodiscard]] std::vector<MediumPiece> lay_out(const MediumSize& medium) const override {
    const PatchGrid grid = grid_for(medium);
    return {{"<|vision_start|>", grid.groups(), grid.columns / group_}, {"<|vision_end|>"}};
  }

  std::vector<float> encode(const Medium& medium, const std::stop_token& stop) override {
    const PatchGrid grid = grid_for(medium);
    const Picture picture = resized({medium.width, medium.height, medium.rgb},
                                    grid.columns * patch_, grid.rows * patch_, Filter::bicubic);
    return projector_.run(*backend_,
                          encoder_->run(grid, grid.cut(picture, true), positions_on(grid), stop));
  }

 private:
  // The patch embedding spans two frames, and a still image fills both, so their weights are added.
  LinearSpec::Part read_patch_weights(ModelReader& reader) {
    const Name name = named("patch_embed.proj", "v.patch_embd");
    const Index plane = patch_ * patch_;
    const Index frames = reader.is_gguf() ? 1 : 2;
    LinearSpec::Part part = reader.part(name, width_, 3 * frames * plane);
    const std::vector<float> stored = part.weights.decode();  // [output, channel, frame, pixel]
    patch_weights_ =
        reader.is_gguf()
            ? reader.tensor(name + Name{"", ".weight.1"}, width_ * 3 * patch_, patch_).decode()
            : std::vector<float>(width_ * 3 * plane);
    for (Index i = 0; i < std::ssize(stored); ++i)
      patch_weights_[i / (frames * plane) * plane + i % plane] += stored[i];
    part.weights = {part.weights.name, find_weight_type("F32"), width_, 3 * plane,
                    std::as_bytes(std::span(patch_weights_))};
    return part;
  }

  // Rounds the size to whole merge groups, unless that gives too many or too few tokens.
  [[nodiscard]] PatchGrid grid_for(const MediumSize& medium) const {
    const Index most =
        medium.kind == Medium::Kind::frame ? std::min(kFrameTokens, most_tokens_) : most_tokens_;
    const auto fewest = static_cast<double>(std::min(kFewestTokens, most / 2));
    const auto height = static_cast<double>(medium.height);
    const auto width = static_cast<double>(medium.width);
    const auto unit = static_cast<double>(patch_ * group_);
    double rows = std::nearbyint(height / unit);
    double columns = std::nearbyint(width / unit);
    if (rows * columns > static_cast<double>(most)) {
      const double shrink = std::sqrt(height * width / (static_cast<double>(most) * unit * unit));
      rows = std::floor(height / shrink / unit);
      columns = std::floor(width / shrink / unit);
    } else if (rows * columns < fewest) {
      const double grow = std::sqrt(fewest * unit * unit / (height * width));
      rows = std::ceil(height * grow / unit);
      columns = std::ceil(width * grow / unit);
    }
    const Index down =
        std::clamp<Index>(static_cast<Index>(rows), 1, most);  // a thin strip is squeezed
    const Index across = std::clamp<Index>(static_cast<Index>(columns), 1, most / down);
    return {down * group_, across * group_, patch_, group_};
  }

  // The learned position embeddings, interpolated to this grid with aligned corners.
  [[nodiscard]] std::vector<float> positions_on(const PatchGrid& grid) const {
    const auto neighbours = [&](Index index, Index count) {
      const float at = static_cast<float>(index * (table_side_ - 1)) /
                       static_cast<float>(std::max<Index>(1, count - 1));
      const auto low = static_cast<Index>(at);
      const float share = at - static_cast<float>(low);
      return std::array{std::pair(low, 1 - share),
                        std::pair(std::min(low + 1, table_side_ - 1), share)};
    };
    std::vector<float> positions(grid.count() * width_);
    for (Index patch = 0; patch < grid.count(); ++patch) {
      float* out = &positions[patch * width_];
      for (const auto& [y, down] : neighbours(grid.place(patch).y, grid.rows)) {
        for (const auto& [x, across] : neighbours(grid.place(patch).x, grid.columns)) {
          const float* learned = &table_[(y * table_side_ + x) * width_];
          const float share = down * across;
          for (Index i = 0; i < width_; ++i) out[i] += share * learned[i];
        }
      }
    }
    return positions;
  }

  Index most_tokens_;
  Index width_;
  Index patch_;
  Index group_;
  Index table_side_ = 0;
  std::vector<float> table_;          // [y, x, width]
  std::vector<float> patch_weights_;  // [width, channel, pixel]
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<PlainEncoder> encoder_;
  Projector projector_;
};

}  // namespace

Towers load_towers(ModelReader& reader, const TowerOptions& options) {
  if (!reader.has_weights(named("merger.linear_fc2", "mm.2"))) return {};
  reader.require({"", "projector_type"}, "qwen3vl_merger");
  return {std::make_unique<Vision>(reader, options), nullptr};
}

}  // namespace sayso::qwen35
