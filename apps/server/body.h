#pragma once

#include "base/json.h"
#include "server/budget.h"

namespace sayso::server {

// Throws a 415 unless the head announces a body that read_json_body can take.
void check_content_type(const HttpRequest& request);

// The request's JSON: its body, or the body's part named "request". What decompression adds is
// drawn from `bytes`.
Json read_json_body(const HttpRequest& request, Index limit, Budget::Lease& bytes);

[[noreturn]] void fail_too_large(Index limit);

}  // namespace sayso::server
