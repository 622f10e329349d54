#pragma once

#include "request/question.h"
#include "request/settings.h"

// The JSON of TypeSafe's /v1/systemone, with Sayso's extensions.
namespace sayso {

Request read_request(const Field& body);

// All of a request but its state: what a workflow file holds. Yes/no questions may still lack their
// instructions, so this leaves validate() to the engine.
Request read_workflow(const Field& body);

// The inverse: a body that asks these questions about `state`.
Json request_json(const Request& request, const std::string& state);

Json answers_json(const Request& request, const Reply& reply, ConfidenceRule rule);
// With `attachments`, which are their diagnostics, the reply has diagnostics in any case.
Json reply_json(const Request& request, const Reply& reply, ConfidenceRule rule,
                const Json& attachments = Json::array());
Json dry_run_json(const Reply& reply, Index max_context);

}  // namespace sayso
