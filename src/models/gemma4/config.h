#pragma once

#include "models/reader.h"

namespace sayso::gemma4 {

// The sizes that differ between layers are not here: config.json has spelled them in several ways,
// so they are read from the tensors' shapes.
struct Config {
  static Config read(ModelReader& reader, bool diffusion);

  // RoPE frequencies, for a sliding-window or a global layer with this head size.
  static std::vector<float> frequencies(ModelReader& reader, bool slides, Index head_dim);

  bool diffusion = false;
  bool pictures_are_runs = false;  // bidirectional attention within an image, in sliding layers
  std::string root;                // of the text model's tensors in safetensors
  Index layers = 0;
  Index storing_layers = 0;  // the first layers, with a KV cache of their own; the rest share
  Index width = 0;
  Index heads = 0;
  Index context = 0;
  Index window = 0;
  Index per_layer_width = 0;  // of the per-layer embeddings; 0 for none
  Index chosen_experts = 0;   // the router's top k; 0 for a dense model
  Index expert_hidden = 0;
  Index canvas = 0;
  float epsilon = 0;
  float logit_cap = 0;
  std::vector<bool> sliding;  // by layer
};

}  // namespace sayso::gemma4
