#pragma once

#include "base/json.h"
#include "sayso/generation.h"
#include "wire/systemone.h"

namespace sayso {

// The reply to POST /api/compare: that of /v1/systemone, with a member "comparison".
Json comparison_json(const Request& request, const Comparison& comparison, ConfidenceRule rule,
                     const Json& attachments = Json::array());

}  // namespace sayso
