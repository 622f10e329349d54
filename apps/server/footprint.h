#pragma once

#include "base/types.h"
#include "sayso/decision.h"

// Generous estimates of the bytes that a request takes, known before it takes them.
namespace sayso::server {

Index footprint_of_json(std::string_view text);  // while it is parsed and read
Index footprint_of(const Request& request);      // afterwards, with the engine's copies

Index footprint_of_tokenizing(Index text_bytes);
Index footprint_of_plan(const Request& request, const Settings& defaults, Index most_tokens);

}  // namespace sayso::server
