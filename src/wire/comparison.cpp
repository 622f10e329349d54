#include "wire/comparison.h"

#include "request/labels.h"

namespace sayso {

Json comparison_json(const Request& request, const Comparison& comparison, ConfidenceRule rule,
                     const Json& attachments) {
  const auto& [reply, written] = comparison;
  const bool valid = written.error.empty();  // invalid output earns no speed comparison
  Json fields = Json::array();
  double agreeing = 0;
  for (std::size_t q = 0; q < request.questions.size(); ++q) {
    const Question& question = request.questions[q];
    const std::vector<Index> picks = picks_of(question, reply.answers[q]);
    const bool each = question.type == QuestionType::independent;  // one yes/no per option
    const Question yes_or_no;
    const Question& asked = each ? yes_or_no : question;
    for (Index i = 0; i < std::ssize(picks); ++i) {
      const bool agrees = valid && written.picks[q][i] == picks[i];
      agreeing += agrees ? 1 : 0;
      fields.push_back(
          {{"name", decision_name(question, each ? i : -1)},
           {"read", outcome_name(asked, picks[i])},
           {"generated", valid ? Json(outcome_name(asked, written.picks[q][i])) : Json()},
           {"agrees", valid ? Json(agrees) : Json()}});
    }
  }
  Json pieces = Json::array();
  for (const auto& [ms, text] : written.pieces) pieces.push_back({{"ms", ms}, {"text", text}});
  const double read_ms = reply.preparation_ms + reply.inference_ms;
  Json body = reply_json(request, reply, rule, attachments);
  body["comparison"] = {
      {"read_ms", read_ms},
      {"ratio", valid ? Json(written.ms / read_ms) : Json()},
      {"agreement", valid ? Json(agreeing / static_cast<double>(fields.size())) : Json()},
      {"fields", fields},
      {"generated",
       {{"ms", written.ms},
        {"text", written.generation.text},
        {"valid", valid},
        {"error", valid ? Json() : Json(written.error)},
        {"prompt_tokens", written.generation.prompt_tokens},
        {"output_tokens", written.generation.output_tokens},
        {"pieces", pieces}}}};
  return body;
}

}  // namespace sayso
