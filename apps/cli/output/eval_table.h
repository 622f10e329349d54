#pragma once

#include "base/json.h"

namespace sayso::cli {

// The report of `sayso eval`, for people.
std::string draw_evaluation(const Json& report);

}  // namespace sayso::cli
