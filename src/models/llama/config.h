#pragma once

#include "models/reader.h"

namespace sayso::llama {

// How one layer's attention differs from another's.
struct LayerConfig {
  bool rope = true;
  Index window = 0;       // of sliding attention; 0 for full attention
  bool qk_norms = false;  // an RMS norm on each head's query and key
};

struct Config {
  static Config read(ModelReader& reader);

  std::string root;  // of the text model's tensors in safetensors
  std::vector<LayerConfig> layers;
  Index width = 0;
  Index hidden = 0;  // of the feed-forward block
  Index heads = 0;
  Index key_heads = 0;
  Index head_dim = 0;
  Index context = 0;
  float epsilon = 0;
  std::vector<float> frequencies;
  bool interleaved_pairs = false;  // the file has a head's rotary pairs in neighbouring rows
};

}  // namespace sayso::llama
