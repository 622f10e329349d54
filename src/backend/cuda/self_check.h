#pragma once

#include <string>

#include "backend/backend.h"

namespace sayso::cuda {

inline constexpr Index kSelfCheckRows = 80;

// Runs every operation on both back ends, which must be unused and take kSelfCheckRows. Returns the
// first fault, or nothing if `tried` agrees with `reference`, which is in float32, and gives the
// same bits however the rows are split into passes.
std::string self_check(Backend& tried, bool int8, Backend& reference, unsigned seed = 1);

}  // namespace sayso::cuda
