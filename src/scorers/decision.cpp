#include "scorers/decision.h"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "sayso/error.h"
#include "text/unicode.h"

namespace sayso {
namespace {

Decision yes_or_no(Index question, Index option, std::string instructions,
                   const std::vector<Option>& sides) {
  Decision decision{question,
                    option,
                    {"", QuestionType::noul, std::move(instructions), {{"true"}, {"false"}}},
                    {0, 1}};
  for (const Option& side : sides) decision.asked.options[side.name == "true" ? 0 : 1] = side;
  return decision;
}

// The yes/no question for one option of an independent question.
std::string ask_about(const Question& question, const Option& option, const Wording& wording) {
  const std::string label =
      option.description.empty() ? replace_all(option.name, "_", " ") : option.description;
  return question.instructions.empty()
             ? filled(wording.ask_option, label)
             : filled(wording.ask_option_after, question.instructions, label);
}

}  // namespace

void Decision::record(std::span<const double> probabilities, Answer& answer) const {
  if (option >= 0) {
    answer.probabilities.resize(std::max(std::ssize(answer.probabilities), option + 1));
    answer.probabilities[option] = probabilities[0];
    return;
  }
  answer.probabilities.resize(probabilities.size());
  for (std::size_t i = 0; i < probabilities.size(); ++i)
    answer.probabilities[listed_at[i]] = probabilities[i];
}

Index bytes_of(std::span<const Option> options) {
  Index bytes = 0;
  for (const Option& option : options)
    bytes += std::ssize(option.name) + std::ssize(option.description);
  return bytes;
}

bool mentions(std::string_view text, const Media& media) {
  return std::ranges::any_of(media,
                             [&](const auto& medium) { return text.contains(medium->mark); });
}

bool mentions(const Question& question, const Media& media) {
  return mentions(question.instructions, media) ||
         std::ranges::any_of(question.options, [&](const Option& option) {
           return mentions(option.description, media);
         });
}

void check_media_are_placed(const Request& request, std::string_view state) {
  for (const std::shared_ptr<const Medium>& medium : request.media) {
    const auto has_it = [one = Media{medium}](const auto& part) { return mentions(part, one); };
    if (!has_it(state) && !has_it(request.attached) && !has_it(request.instructions) &&
        std::ranges::none_of(request.questions, has_it))
      throw FieldError({"media"},
                       "has " + medium->mark + ", which is in none of the request's texts",
                       "value_error");
  }
}

bool is_numeric(const Question& question) {
  return question.type == QuestionType::choice &&
         std::ranges::all_of(question.options, [](const Option& option) {
           return !option.name.empty() &&
                  option.name.find_first_not_of("0123456789") == std::string::npos;
         });
}

std::vector<Decision> decisions_of(const Request& request, Index question, const Wording& wording) {
  const Question& whole = request.questions[question];
  if (whole.type == QuestionType::noul) {
    return {yes_or_no(question, -1, whole.instructions, whole.options)};
  }
  Decision decision{
      question, -1, {"", whole.type, whole.instructions}, std::vector<Index>(whole.options.size())};
  std::iota(decision.listed_at.begin(), decision.listed_at.end(), 0);
  if (whole.type != QuestionType::score) {
    std::ranges::sort(decision.listed_at, {},
                      [&](Index i) -> const std::string& { return whole.options[i].name; });
  }
  if (whole.type == QuestionType::independent) {
    std::vector<Decision> decisions;
    for (const Index i : decision.listed_at)
      decisions.push_back(yes_or_no(question, i, ask_about(whole, whole.options[i], wording), {}));
    return decisions;
  }
  for (const Index i : decision.listed_at) decision.asked.options.push_back(whole.options[i]);
  return {std::move(decision)};
}

// Models know "late fee" far better than "late_fee".
std::vector<std::string> labels_of(const Question& question) {
  std::vector<std::string> plain;
  std::vector<std::string> spaced;
  for (const Option& option : question.options) {
    plain.push_back(replace_all(
        question.type == QuestionType::score ? option.description : option.name, "\n", " "));
    spaced.push_back(replace_all(plain.back(), "_", " "));
  }
  return std::set(spaced.begin(), spaced.end()).size() == spaced.size() ? spaced : plain;
}

std::vector<std::string> option_texts(const Question& choice) {
  std::vector<std::string> texts = labels_of(choice);
  for (auto&& [text, option] : std::views::zip(texts, choice.options)) {
    if (is_described(option)) text += ": " + option.description;
  }
  return texts;
}

}  // namespace sayso
