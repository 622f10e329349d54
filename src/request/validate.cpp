
#include <algorithm>
#include <format>
#include <set>

#include "request/question.h"
#include "sayso/error.h"
#include "text/unicode.h"

namespace sayso {
namespace {

void validate(const Question& question) {
  const auto refuse = [&](const char* field, const std::string& problem) {
    const std::string type(kQuestionTypeNames[std::to_underlying(question.type)]);
    throw FieldError({"questions", question.id, type, field}, problem, "value_error");
  };
  const std::vector<Option>& options = question.options;
  if (question.type == QuestionType::noul) {
    if (!std::ranges::all_of(
            options, [](const Option& o) { return o.name == "true" || o.name == "false"; })) {
      refuse("criteria", "may describe only true and false");
    }
    if (is_blank(question.instructions) &&
        std::ranges::all_of(options, is_blank, &Option::description)) {
      refuse("instructions", "a yes/no question needs instructions or criteria");
    }
    return;
  }
  const Index most =
      question.type == QuestionType::score ? Request::kMostLevels : Request::kMostOptions;
  if (options.empty() || std::ssize(options) > most) {
    refuse("criteria", std::format("needs 1 to {} entries, not {}", most, options.size()));
  }
  std::set<std::string_view> names;
  for (const Option& option : options) {
    if (question.type != QuestionType::score && !names.insert(option.name).second) {
      refuse("criteria", std::format("has two options named \"{:.100}\"", option.name));
    }
  }
}

}  // namespace

void validate(const Request& request) {
  if (request.questions.empty() || std::ssize(request.questions) > Request::kMostQuestions) {
    throw FieldError({"questions"}, std::format("needs 1 to {} questions", Request::kMostQuestions),
                     "value_error");
  }
  for (const Question& question : request.questions) validate(question);
}

}  // namespace sayso
