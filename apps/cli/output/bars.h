#pragma once

#include "sayso/decision.h"

namespace sayso::cli {

// A reply for people: each answer's probabilities as bars.
std::string draw_reply(const Request& request, const Reply& reply, ConfidenceRule rule);

}  // namespace sayso::cli
