#pragma once

#include <functional>

#include "backend/specs.h"

namespace sayso {

// SmoothQuant-style scaling without calibration: before the Hadamard rotation, each input channel
// is multiplied by a factor and its weights divided by it. `decode` gives one output's weights.
void choose_input_factors(const LinearSpec& spec, Index columns,
                          const std::function<void(Index, float*)>& decode,
                          std::span<float> factors);

}  // namespace sayso
