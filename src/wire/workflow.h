#pragma once

#include "request/field.h"
#include "sayso/decision.h"

// Files that hold questions and states apart, as jevify has them.
namespace sayso {

// The questions of a request body, of a workflow, or of a preset with a "schema" of fields.
Request read_workflow_file(const Field& file);

// The "state" of a file or a row, which jevify calls "context".
Field state_in(const Field& body);

// Replaces questions' instructions by the "prompt" or "prompts" of a call.
void override_prompts(const Field& call, Request& request);

// That, and the state from the call's "context" and "messages".
void read_call(const Field& call, Request& request);

}  // namespace sayso
