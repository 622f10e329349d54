#pragma once

#include "models/reader.h"

namespace sayso::qwen35 {

struct Config {
  static Config read(ModelReader& reader);

  std::string root;  // of the text model's tensors in safetensors
  Index layers = 0;
  Index width = 0;
  Index hidden = 0;  // of the feed-forward block
  Index context = 0;
  float epsilon = 0;
  AttentionSpec attention;    // without its norms
  RecurrenceSpec recurrence;  // without its tensors
  Index taps = 0;             // the kernel size of its convolution
};

}  // namespace sayso::qwen35
