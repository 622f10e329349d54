#include "request/question.h"

#include "request/settings.h"
#include "sayso/error.h"

namespace sayso {
namespace {

Option read_option(std::string name, const Field& description) {
  const bool structured = description && description.json().is_structured();
  return {std::move(name), description.content_or_empty(),
          structured ? to_text(description.json()) : ""};
}

std::vector<Option> read_options(QuestionType type, const Field& criteria) {
  std::vector<Option> options;
  if (type == QuestionType::score) {
    for (const Field& level : criteria.items(1, Request::kMostLevels, "levels")) {
      options.push_back(read_option("", level));
    }
  } else if (type != QuestionType::noul) {
    for (const Field& option : criteria.members(1, Request::kMostOptions, "options")) {
      options.push_back(read_option(option.key(), option));
    }
  } else if (criteria) {
    criteria.allow_only({"true", "false"});
    for (const char* side : {"true", "false"}) options.push_back(read_option(side, criteria[side]));
  }
  return options;
}

}  // namespace

Question read_question(const Field& entry) {
  constexpr std::size_t kLongestId = 4096;  // it is repeated for every option and every read
  if (entry.key().size() > kLongestId) {
    throw FieldError({"questions"}, "has an id of more than 4096 bytes", "too_long");
  }
  if (entry["type"].text() == "box") {
    entry["type"].refuse("box questions are not supported", "unsupported");
  }
  const Index type = entry["type"].word(kQuestionTypeNames);
  for (const char* key : {"depends_on", "ask_if"}) {
    if (entry[key]) {
      entry[key].refuse("is not supported: each question is judged on its own", "unsupported");
    }
  }
  entry.allow_only({"type", "instructions", "criteria", "scoring", "style", "layout", "examples",
                    "orders", "prior", "temperature", "shortlist", "focus"});
  const Field typed = entry.tagged(kQuestionTypeNames[type]);  // as the hosted API locates errors
  Question question{entry.key(), static_cast<QuestionType>(type),
                    typed["instructions"].content_or_empty()};
  question.options = read_options(question.type, typed["criteria"]);
  question.settings = read_settings(typed);
  return question;
}

Json description_json(const Option& option) {
  return option.json.empty() ? Json(option.description) : parse_json(option.json);
}

Json question_json(const Question& question) {
  Json out = {{"type", kQuestionTypeNames[std::to_underlying(question.type)]},
              {"instructions", question.instructions}};
  if (question.type == QuestionType::score) {
    for (const Option& level : question.options) out["criteria"].push_back(description_json(level));
  } else if (!question.options.empty()) {
    out["criteria"] = by_option(question, [&](std::size_t i) {
      return question.options[i].description.empty() ? Json()
                                                     : description_json(question.options[i]);
    });
  }
  out.update(settings_json(question.settings));
  return out;
}

}  // namespace sayso
