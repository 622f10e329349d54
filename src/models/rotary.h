#pragma once

#include <vector>

#include "models/reader.h"

namespace sayso {

// Radians per position for each of a head's head_dim / 2 pairs, after the model's RoPE scaling.
std::vector<float> read_rotary_frequencies(ModelReader& reader, Index head_dim);

}  // namespace sayso
