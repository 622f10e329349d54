#include "request/labels.h"

#include <algorithm>
#include <format>
#include <set>

#include "text/unicode.h"

namespace sayso {
namespace {

// A label as text: 2.0 is "2", as spreadsheets and data frames turn one into the other.
std::string text_of(const Field& label) {
  const Json& value = label.json();
  if (value.is_structured()) label.refuse("must be a name, a number, true or false");
  if (value.is_number_float()) return std::format("{:.15g}", value.get<double>());
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

Index read_yes_or_no(const Field& label) {
  const std::string word = comparable(text_of(label));
  if (word == "true" || word == "yes" || word == "1" || word == "1.0") return 0;
  if (word == "false" || word == "no" || word == "0" || word == "0.0") return 1;
  label.refuse(std::format("is \"{:.100}\", but must be true or false", text_of(label)));
}

// A number is always an index. Text may be an index or a level's own words, but not both at once.
Index find_level(const Question& scale, const Field& label) {
  const std::string text = comparable(text_of(label));
  std::set<Index> meant;
  for (Index i = 0; i < std::ssize(scale.options); ++i) {
    if (std::to_string(i) == text || std::to_string(i) + ".0" == text ||
        (label.json().is_string() && comparable(scale.options[i].description) == text)) {
      meant.insert(i);
    }
  }
  if (meant.size() == 1) return *meant.begin();
  label.refuse(std::format(
      "is \"{:.100}\", which {} of the question's levels (0 to {}); give the index from 0 as a "
      "number",
      text_of(label), meant.empty() ? "is none" : "could be several", scale.options.size() - 1));
}

Index find_option(const Question& question, const std::string& text, const Field& label) {
  const Index count = std::ssize(question.options);
  for (Index i = 0; i < count; ++i) {
    if (question.options[i].name == text) return i;
  }
  std::vector<Index> alike;
  const std::string wanted = comparable(text);
  for (Index i = 0; i < count; ++i) {
    if (comparable(question.options[i].name) == wanted) alike.push_back(i);
  }
  if (alike.size() == 1) return alike.front();
  label.refuse(std::format("is \"{:.100}\", which is {} of the question's options", text,
                           alike.empty() ? "none" : "like several"));
}

}  // namespace

std::vector<Index> read_label(const Question& question, const Field& label) {
  if (question.type == QuestionType::noul) return {read_yes_or_no(label)};
  if (question.type == QuestionType::score) return {find_level(question, label)};
  if (question.type != QuestionType::independent) {
    return {find_option(question, text_of(label), label)};
  }
  std::vector<Index> picks(question.options.size(), 1);
  const bool listed = label.json().is_array();
  const Index most = std::ssize(picks);
  for (const Field& entry :
       listed ? label.items(0, most, "options") : label.members(0, most, "options")) {
    picks[find_option(question, listed ? text_of(entry) : entry.key(), entry)] =
        listed  ? 0
        : entry ? read_yes_or_no(entry)
                : kNoLabel;
  }
  return picks;
}

std::string decision_name(const Question& question, Index option) {
  return question.type == QuestionType::independent
             ? question.id + "." + question.options[option].name
             : question.id;
}

std::string outcome_name(const Question& question, Index outcome) {
  if (question.type == QuestionType::noul) return outcome == 0 ? "true" : "false";
  return question.type == QuestionType::score ? std::to_string(outcome)
                                              : question.options[outcome].name;
}

void add_expected(const Field& label, std::span<const Question> questions,
                  std::span<std::vector<Index>> picks) {
  auto question = std::ranges::find(questions, label.key(), &Question::id);
  if (question == questions.end()) {
    question = std::ranges::find(questions, comparable(label.key()),
                                 [](const Question& q) { return comparable(q.id); });
  }
  if (question == questions.end()) label.refuse("is not one of the questions");
  if (label) picks[question - questions.begin()] = read_label(*question, label);
}

std::vector<std::vector<Index>> read_expected(const Field& expected,
                                              std::span<const Question> questions) {
  std::vector<std::vector<Index>> picks(questions.size());
  if (!expected) return picks;
  for (const Field& label : expected.members(0, Request::kMostQuestions, "labels"))
    add_expected(label, questions, picks);
  return picks;
}

std::vector<Index> picks_of(const Question& question, const Answer& answer) {
  if (question.type != QuestionType::independent) return {top_option(answer.probabilities)};
  std::vector<Index> picks;
  for (const double yes : answer.probabilities) picks.push_back(yes >= 0.5 ? 0 : 1);
  return picks;
}

}  // namespace sayso
