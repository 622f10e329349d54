#pragma once

#include "decision/field.h"

namespace sayso::server {

inline constexpr Index kMostItems = 100000;

// A string, or OpenAI's list of parts, as one text.
std::string read_parts(const Field& content);

}  // namespace sayso::server
