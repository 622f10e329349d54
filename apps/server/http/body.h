#pragma once

#include "media/attachment_fields.h"
#include "server/budget.h"

namespace sayso::server {

// Throws a 415 unless the head announces a body that read_json_body can take.
void check_content_type(const HttpRequest& request);

// Undoes the body's Content-Encoding. What that adds is drawn from `bytes`.
void decode_body(HttpRequest& request, Index limit, Budget::Lease& bytes);

// The request's JSON: its body, or the body's part named "request". The other parts point into the
// request, and are refused if there is nowhere to put them.
std::string_view json_in(const HttpRequest& request, Parts* others = nullptr);

[[noreturn]] void fail_too_large(Index limit);

}  // namespace sayso::server
