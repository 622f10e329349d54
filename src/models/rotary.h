#pragma once

#include <vector>

#include "models/reader.h"

namespace sayso {

// RoPE frequencies, in radians per position, for each pair of the `rotary_dim` rotated dimensions.
std::vector<float> rotary_frequencies(float base, Index rotary_dim);

// Divides them by a GGUF's rope_freqs.
void divide_by_stored_factors(ModelReader& reader, std::vector<float>& frequencies);

// Radians per position for each of a head's head_dim / 2 pairs, after the model's RoPE scaling.
std::vector<float> read_rotary_frequencies(ModelReader& reader, Index head_dim);

}  // namespace sayso
