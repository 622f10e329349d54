#include "scorers/canvas/sheet.h"

#include <algorithm>
#include <format>

#include "text/unicode.h"

namespace sayso {
namespace {

// A caller's text goes on indented lines, so that it cannot pose as a label or a question.
std::string sheet_lines(std::string_view text) {
  return replace_all(trimmed(text), "\n", "\n    ");
}

std::string meaning_of(const Question& question, const Option& option) {
  if (question.type != QuestionType::choice || option.name.empty()) return option.description;
  return is_described(option) ? std::format("{} ({})", option.name, option.description)
                              : option.name;
}

}  // namespace

Sheet::Sheet(std::span<const Question* const> questions, std::span<const std::string> codes,
             bool own_numbers) {
  // Codes of two letters are known to be one token only after a space.
  compact_ = questions.size() > 10 && std::ranges::all_of(questions, [](const Question* q) {
               return q->options.size() <= 26;
             });
  for (const Question* question : questions) {
    Entry& entry = entries_.emplace_back();
    entry.text =
        std::format("Question {}: {}", entries_.size(), sheet_lines(question->instructions));
    // Straight after a question's number, a digit would run into it.
    const bool digits =
        question->type == QuestionType::score && question->options.size() <= 9 && !compact_;
    const bool own =
        own_numbers && !compact_ && is_numeric(*question) &&
        std::ranges::all_of(question->options, [](const Option& o) { return o.name.size() == 1; });
    for (std::size_t i = 0; i < question->options.size(); ++i) {
      entry.labels.push_back(question->type == QuestionType::noul ? (i == 0 ? "yes" : "no")
                             : own                                ? question->options[i].name
                             : digits                             ? std::to_string(i + 1)
                                                                  : codes[i]);
      const std::string meaning = sheet_lines(meaning_of(*question, question->options[i]));
      entry.text +=
          std::format("\n  {}{}{}", entry.labels.back(), meaning.empty() ? "" : ": ", meaning);
    }
  }
}

std::string Sheet::task(const Wording& words, std::string_view instructions, Index first, Index end,
                        bool partial) const {
  std::string text = words.canvas_task + "\n\n";
  if (!is_blank(instructions)) text += std::format("{}\n\n", trimmed(instructions));
  for (Index i = first; i < end; ++i) text += entries_[i].text + "\n\n";
  text += compact_ ? words.canvas_compact : words.canvas_lines;
  return partial ? text + words.canvas_partial : text;
}

std::string Sheet::reply(Index first, Index end, Index changed, Index label) const {
  std::string text;
  for (Index i = first; i < end; ++i) {
    text += std::format("{}{}{}{}",
                        i == first ? ""
                        : compact_ ? " "
                                   : "\n",
                        i + 1, compact_ ? "" : ": ", entries_[i].labels[i == changed ? label : 0]);
  }
  return text;
}

}  // namespace sayso
