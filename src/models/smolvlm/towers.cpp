#include "models/smolvlm/towers.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "models/tower_blocks.h"

namespace sayso::smolvlm {
namespace {

constexpr Index kUsualTiles = 4;  // along a picture's longer side
constexpr Index kMostTiles = 6;   // that the vocabulary has markers for
constexpr const char* kBorder = "<fake_token_around_image>";

struct Size {
  Index width;
  Index height;
};

// Keeps the aspect ratio, rounding the other side down in floating point as the reference does.
Size with_longer_side(Size size, Index longer) {
  const double shape = static_cast<double>(size.width) / static_cast<double>(size.height);
  const auto side = static_cast<double>(longer);
  return size.width >= size.height ? Size{longer, static_cast<Index>(side / shape)}
                                   : Size{static_cast<Index>(side * shape), longer};
}

Name named(const std::string& name) {
  return {"vision_model." + name, ""};
}

class Vision final : public Tower {
 public:
  Vision(ModelReader& reader, const TowerOptions& options) {
    const auto setting = [](const char* key) {
      return Name{std::string("/vision_config/") + key, ""};
    };
    const Index width = reader.count(setting("hidden_size"));
    const Index heads = reader.count(setting("num_attention_heads"));
    const Index patch = reader.count(setting("patch_size"));
    const Index group = reader.count({"/scale_factor", ""});
    const float epsilon = reader.number(setting("layer_norm_eps"), 1e-6F);
    reader.require(setting("hidden_act"), "gelu_pytorch_tanh");
    const Index side =
        side_of(reader.rows_of(named("embeddings.position_embedding")), 1, "grid of positions");
    if (side % group != 0)
      fail(ErrorCode::bad_model, "groups of {} do not divide a tile of {} patches", group, side);
    grid_ = {side, side, patch, group};
    // One tile's worth of the token budget goes to the downscaled whole picture.
    tiles_ = options.picture_tokens == 0
                 ? kUsualTiles
                 : std::clamp<Index>(static_cast<Index>(std::sqrt(std::max<Index>(
                                         0, options.picture_tokens / grid_.groups() - 1))),
                                     1, kMostTiles);

    const Tensor& table =
        reader.weights(named("embeddings.position_embedding"), grid_.count(), width);
    positions_.resize(grid_.count() * width);
    for (Index i = 0; i < grid_.count(); ++i)
      table.decode_row(grid_.place(i).y * side + grid_.place(i).x, &positions_[i * width]);

    const Index hidden = reader.rows_of(named("encoder.layers.0.mlp.fc1"));
    std::vector<PlainEncoder::LayerWeights> layers;
    for (Index i = 0; i < reader.count(setting("num_hidden_layers")); ++i) {
      const auto name = [&](const char* module) {
        return named(std::format("encoder.layers.{}.{}", i, module));
      };
      const auto square = [&](const char* module) {
        return reader.part(name(module), width, width);
      };
      layers.push_back(
          {reader.layer_norm(name("layer_norm1"), width, epsilon),
           {square("self_attn.k_proj"), square("self_attn.v_proj"), square("self_attn.q_proj")},
           square("self_attn.out_proj"),
           reader.layer_norm(name("layer_norm2"), width, epsilon),
           reader.part(name("mlp.fc1"), hidden, width),
           reader.part(name("mlp.fc2"), width, hidden)});
    }
    backend_ = options.make_backend(grid_.count());
    encoder_ = std::make_unique<PlainEncoder>(
        *backend_, reader.part(named("embeddings.patch_embedding"), width, 3 * patch * patch),
        patch_attention(heads, width / heads), layers,
        reader.layer_norm(named("post_layernorm"), width, epsilon));
    const Name out = {"connector.modality_projection.proj", ""};
    projector_ = Projector(*backend_,
                           {{{}, {reader.part(out, reader.rows_of(out), group * group * width)}}});
    backend_->reserve_slots(grid_.count());
  }

  [[nodiscard]] Index width() const override { return projector_.width(); }

  [[nodiscard]] std::vector<MediumPiece> lay_out(const MediumSize& medium) const override {
    const Size size = tiled(fitted(medium));
    std::vector<MediumPiece> pieces;
    std::string gap;
    for (Index y = 0; is_split(size) && y < size.height / tile(); ++y) {
      for (Index x = 0; x < size.width / tile(); ++x) {
        pieces.push_back(
            {std::format("{}{}<row_{}_col_{}>", std::exchange(gap, ""), kBorder, y + 1, x + 1),
             grid_.groups()});
      }
      gap = "\n";
    }
    pieces.push_back({gap + gap + kBorder + "<global-img>", grid_.groups()});
    pieces.push_back({kBorder});
    return pieces;
  }

  std::vector<float> encode(const Medium& medium, const std::stop_token& stop) override {
    Picture picture{medium.width, medium.height, medium.rgb};
    for (const Size size : {fitted(medium), tiled(fitted(medium))})
      picture = resized(picture, size.width, size.height, Filter::lanczos);
    std::vector<float> rows;
    const auto add_tile = [&](const Picture& from, PatchGrid::Place corner) {
      const std::vector<float> patches =
          encoder_->run(grid_, grid_.cut(from, true, corner), positions_, stop);
      std::ranges::copy(projector_.run(*backend_, patches), std::back_inserter(rows));
    };
    for (Index y = 0; is_split({picture.width, picture.height}) && y < picture.height;
         y += tile()) {
      for (Index x = 0; x < picture.width; x += tile()) add_tile(picture, {y, x});
    }
    add_tile(resized(picture, tile(), tile(), Filter::lanczos), {});
    return rows;
  }

 private:
  [[nodiscard]] Index tile() const { return grid_.rows * grid_.side; }  // in pixels
  [[nodiscard]] bool is_split(Size size) const {
    return size.width * size.height > tile() * tile();
  }

  // A picture is first brought to its longer side, and then stretched to whole tiles.
  [[nodiscard]] Size fitted(const MediumSize& medium) const {
    const Size size = with_longer_side({medium.width, medium.height},
                                       (medium.kind == Medium::Kind::frame ? 1 : tiles_) * tile());
    return {std::max<Index>(1, round_up(size.width, 2)),
            std::max<Index>(1, round_up(size.height, 2))};
  }
  [[nodiscard]] Size tiled(Size size) const {
    size = with_longer_side(size, round_up(std::max(size.width, size.height), tile()));
    return {std::max(tile(), round_up(size.width, tile())),
            std::max(tile(), round_up(size.height, tile()))};
  }

  PatchGrid grid_{};  // of one tile
  Index tiles_ = 0;
  std::vector<float> positions_;  // [patch, width]
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<PlainEncoder> encoder_;
  Projector projector_;
};

}  // namespace

Towers load_towers(ModelReader& reader, const TowerOptions& options) {
  if (!reader.has_weights(named("post_layernorm"))) return {};
  return {std::make_unique<Vision>(reader, options), nullptr};
}

}  // namespace sayso::smolvlm
