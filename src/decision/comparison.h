#pragma once

#include "base/json.h"
#include "sayso/generation.h"

namespace sayso {

// The member "comparison" of the reply to POST /api/compare. The rest is that of /v1/systemone.
Json comparison_json(const Request& request, const Comparison& comparison);

}  // namespace sayso
