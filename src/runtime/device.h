#pragma once

#include "sayso/options.h"

namespace sayso {

// The name of the GPU that these options select, or empty for the CPU. At its first use in a
// precision, the GPU's operations are checked against the CPU's, and a mismatch throws.
std::string choose_gpu(const EngineOptions& options);

}  // namespace sayso
