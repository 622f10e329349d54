#pragma once

#include "models/reader.h"

namespace sayso::llama {

struct Config {
  static Config read(ModelReader& reader);

  std::string root;  // of the text model's tensors in safetensors
  Index layers = 0;
  Index width = 0;
  Index hidden = 0;  // of the feed-forward block
  Index heads = 0;
  Index key_heads = 0;
  Index head_dim = 0;
  Index context = 0;
  float epsilon = 0;
  std::vector<float> frequencies;
  bool head_norms = false;
  bool interleaved_pairs = false;  // the file has a head's rotary pairs in neighbouring rows
};

}  // namespace sayso::llama
