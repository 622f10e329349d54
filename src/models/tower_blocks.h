#pragma once

#include <stop_token>

#include "models/picture.h"
#include "models/reader.h"

// Building blocks that several vision and audio encoders (towers) share.
namespace sayso {

// A forward pass over rows that have no token ids. The back end works on it while it lives.
class TowerPass {
 public:
  TowerPass(Backend& backend, Index rows);
  // The patches have bidirectional attention, with their row and column as RoPE positions.
  TowerPass(Backend& backend, const PatchGrid& grid);
  TowerPass(const TowerPass&) = delete;
  TowerPass& operator=(const TowerPass&) = delete;
  ~TowerPass() = default;

  [[nodiscard]] std::vector<float> take(const Rows& rows, Index width) const;

 private:
  Backend& backend_;
  std::vector<Slot> parents_;
  Pass pass_;
};

// Attention among patches. With a `base` it has 2D RoPE: the first half of each head's pairs rotate
// with one axis of the grid and the rest with the other.
AttentionSpec patch_attention(Index heads, Index head_dim, float base = 0,
                              bool columns_first = false);

// The side of a square that has this many values in each of `planes`.
Index side_of(Index values, Index planes, std::string_view what);

// A ViT encoder: pre-norm layers of attention and a GELU MLP, then a final layer norm.
class PlainEncoder {
 public:
  struct LayerWeights {
    LayerNorm attention_norm;
    std::vector<LinearSpec::Part> keys_values_queries;
    LinearSpec::Part out;
    LayerNorm norm;
    LinearSpec::Part up;
    LinearSpec::Part down;
  };

  PlainEncoder(Backend& backend, const LinearSpec::Part& patches, const AttentionSpec& attention,
               const std::vector<LayerWeights>& layers, LayerNorm final_norm);

  // `pixels` is [patch, its values] and `positions` is [patch, width], like the result.
  std::vector<float> run(const PatchGrid& grid, std::span<const float> pixels,
                         std::span<const float> positions, const std::stop_token& stop);

 private:
  struct Layer {
    LayerNorm attention_norm;
    std::unique_ptr<Linear> keys_values_queries;
    std::unique_ptr<Linear> out;
    LayerNorm norm;
    std::unique_ptr<Linear> up;
    std::unique_ptr<Linear> down;
  };

  Backend& backend_;
  Index width_;
  std::unique_ptr<Linear> patches_;
  std::unique_ptr<Attention> attention_;  // shared by all layers
  std::vector<Layer> layers_;
  LayerNorm final_norm_;

  std::unique_ptr<Rows> pixels_;
  std::unique_ptr<Rows> residual_;   // [patch, width]
  std::unique_ptr<Rows> branch_;     // likewise
  std::unique_ptr<Rows> projected_;  // [patch, keys | values | queries]
  std::unique_ptr<Rows> hidden_;
};

// A chain of linear layers, whose input and output are in host memory.
class Projector {
 public:
  Projector() = default;
  Projector(Backend& backend, const std::vector<LinearSpec>& layers);

  [[nodiscard]] Index width() const { return widths_.back(); }
  [[nodiscard]] std::vector<float> run(Backend& backend, std::span<const float> rows) const;

 private:
  std::vector<std::unique_ptr<Linear>> layers_;
  std::vector<Index> widths_;                // of the input, and after each layer
  std::vector<std::unique_ptr<Rows>> rows_;  // likewise
};

}  // namespace sayso
