#include "decision/written_json.h"

#include <algorithm>

#include "decision/field.h"

namespace sayso {
namespace {

std::vector<Index> read_picks(const Question& question, const Field& value) {
  const Index count = std::ssize(question.options);
  if (question.type == QuestionType::noul) return {value.flag() ? 0 : 1};
  if (question.type == QuestionType::score) return {value.integer(0, count - 1)};
  if (question.type == QuestionType::choice) {
    const auto option = std::ranges::find(question.options, value.text(), &Option::name);
    if (option == question.options.end()) value.refuse("is not one of the options");
    return {option - question.options.begin()};
  }
  (void)value.members(count, count, "keys");
  std::vector<Index> picks;
  for (const Option& option : question.options) picks.push_back(value[option.name].flag() ? 0 : 1);
  return picks;
}

}  // namespace

std::string longest_written_json(const Request& request) {
  Json all = Json::object();
  for (const Question& question : request.questions) {
    Json value = false;  // no shorter than a level
    if (question.type == QuestionType::choice) {
      value = std::ranges::max(question.options, {}, [](const Option& option) {
                return option.name.size();
              }).name;
    } else if (question.type == QuestionType::independent) {
      value = Json::object();
      for (const Option& option : question.options) append_member(value, option.name, false);
    }
    append_member(all, question.id, std::move(value));
  }
  return to_text(all, 2);
}

std::vector<std::vector<Index>> parse_written_json(const Request& request, std::string_view text) {
  const Json json = parse_json(text);
  const Field root = Field(json).tagged("answers");
  std::vector<std::vector<Index>> picks;
  for (const Question& question : request.questions) {
    picks.push_back(read_picks(question, root[question.id]));
  }
  (void)root.members(std::ssize(picks), std::ssize(picks), "keys");
  return picks;
}

std::vector<Index> picks_of(const Question& question, const Answer& answer) {
  if (question.type != QuestionType::independent) return {top_option(answer.probabilities)};
  std::vector<Index> picks;
  for (const double yes : answer.probabilities) picks.push_back(yes >= 0.5 ? 0 : 1);
  return picks;
}

}  // namespace sayso
