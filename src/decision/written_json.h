#pragma once

#include "base/types.h"
#include "sayso/decision.h"

// The answers of a request as a JSON object that a model writes.
namespace sayso {

// The longest valid object, to budget tokens by.
std::string longest_written_json(const Request& request);

// See WrittenAnswers::picks. Throws unless the text has exactly the questions' keys, each with a
// value that its question allows.
std::vector<std::vector<Index>> parse_written_json(const Request& request, std::string_view text);

// What reading the logits picked, in the same form.
std::vector<Index> picks_of(const Question& question, const Answer& answer);

}  // namespace sayso
