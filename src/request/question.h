#pragma once

#include "request/field.h"
#include "sayso/decision.h"

// A question as JSON, in requests, workflows and profiles alike.
namespace sayso {

// One member of "questions", whose key is its id.
Question read_question(const Field& entry);
Json question_json(const Question& question);

Json description_json(const Option& option);  // as it was sent

// An object with a member for each option, keyed by its name or, on a scale, its index.
template <class Value>
Json by_option(const Question& question, const Value& value) {
  Json object = Json::object();
  for (std::size_t i = 0; i < question.options.size(); ++i) {
    append_member(
        object, question.type == QuestionType::score ? std::to_string(i) : question.options[i].name,
        value(i));
  }
  return object;
}

// Throws a FieldError if the request breaks a limit or asks nothing.
void validate(const Request& request);

}  // namespace sayso
