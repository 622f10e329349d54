#pragma once

#include "media/attachment.h"
#include "request/field.h"
#include "sayso/decision.h"

// OpenAI's POST /v1/decisions.
namespace sayso {

struct DecisionsRequest : Request {
  std::vector<Attachment> attachments;
};

DecisionsRequest read_decisions_request(const Field& body);

// `body` is the request's, which has the names and values to echo.
Json decisions_reply(const Json& body, const Request& request, const Reply& reply,
                     ConfidenceRule rule);

}  // namespace sayso
