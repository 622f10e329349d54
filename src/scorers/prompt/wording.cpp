#include "scorers/prompt/wording.h"

#include <algorithm>
#include <format>
#include <ranges>
#include <set>

#include "base/json.h"
#include "text/unicode.h"

namespace sayso {
namespace {

// A caller's text goes on indented lines, so that it cannot pose as the next option.
std::string indented(std::string_view text) {
  return replace_all(text, "\n", "\n  ");
}

std::string described(std::string_view name, std::string_view description) {
  if (name.empty() || description.empty() || name == description) {
    return indented(name.empty() ? description : name);
  }
  return indented(std::format("{}: {}", name, description));
}

std::string or_default(const std::string& instructions, std::string_view fallback) {
  return instructions.empty() ? std::string(fallback) : instructions;
}

std::string sides_of(const Question& noul, std::string_view yes, std::string_view no) {
  std::string text;
  for (const Option& side : noul.options) {
    if (!side.description.empty()) {
      text += "\n" + described(side.name == "true" ? yes : no, side.description);
    }
  }
  return text;
}

Asking ask_yes_or_no(const Wording& words, const Question& question) {
  return {
      .question = or_default(question.instructions, words.ask_yes_or_no),
      .options = sides_of(question, filled(words.means, words.yes), filled(words.means, words.no)),
      .answers = {words.yes, words.no}};
}

Asking ask_by_letter(const Wording& words, const Question& question, std::span<const Index> order,
                     std::span<const std::string> codes) {
  const std::vector<std::string> labels = labels_of(question);
  Asking asking{.question = or_default(question.instructions, words.ask_choice),
                .how = words.by_letter,
                .answers = std::vector<std::string>(order.size())};
  for (std::size_t place = 0; place < order.size(); ++place) {
    const Index option = order[place];
    asking.options +=
        std::format("\n{}. {}", codes[place],
                    described(question.type == QuestionType::score ? "" : labels[option],
                              question.options[option].description));
    asking.answers[option] = codes[place];
  }
  return asking;
}

Asking ask_by_label(const Wording& words, const Question& question, std::span<const Index> order) {
  Asking asking{.question = or_default(question.instructions, question.type == QuestionType::score
                                                                  ? words.ask_scale
                                                                  : words.ask_choice),
                .options = std::format("\n{}:", words.options),
                .answers = labels_of(question)};
  const bool one_line = std::ranges::none_of(question.options, [](const Option& option) {
    return is_described(option) || option.name.contains(',');
  });
  for (const Index option : order) {
    const std::string_view separator = !one_line ? "\n- " : option == order.front() ? " " : ", ";
    const Option& listed = question.options[option];
    asking.options +=
        std::string(separator) +
        described(asking.answers[option],
                  is_described(listed) && !listed.name.empty() ? listed.description : "");
  }
  return asking;
}

// With no list, the likelihood of each label is all there is. A small model loses its way in a long
// one.
Asking ask_unlisted(const Wording& words, const Question& question) {
  return {.question = or_default(question.instructions, words.ask_unlisted) + words.by_keywords,
          .cue = words.keywords,
          .answers = labels_of(question)};
}

// Levels that are numbers already would be confused with numbers of ours.
bool has_own_numbers(const Question& scale) {
  std::set<std::string_view> numbers;
  return std::ranges::all_of(scale.options, [&](const Option& level) {
    const std::string& text = level.description;
    return !text.empty() && text.size() <= 4 &&
           text.find_first_not_of("0123456789") == std::string::npos && numbers.insert(text).second;
  });
}

Asking ask_by_number(const Wording& words, const Question& question, std::span<const Index> order) {
  const std::string text = or_default(question.instructions, words.ask_scale);
  const bool own = has_own_numbers(question);
  Asking asking{
      .question = text, .cue = words.rating, .answers = std::vector<std::string>(order.size())};
  for (std::size_t place = 0; place < order.size(); ++place) {
    const std::string& level = question.options[order[place]].description;
    asking.answers[order[place]] = own ? level : std::to_string(place + 1);
    if (!own) asking.options += std::format("\n{}: {}", place + 1, indented(level));
  }
  asking.how = filled(words.by_number, asking.answers[order.front()], asking.answers[order.back()]);
  return asking;
}

std::string quoted(const std::string& text) {
  return to_text(text);
}

std::string json_field(const Wording& words, const Question& question) {
  std::string text = std::format("\n{}: {}", quoted(question.id), indented(question.instructions));
  if (question.type == QuestionType::noul) {
    return text + words.json_yes_or_no + indented(sides_of(question, "true", "false"));
  }
  if (question.type == QuestionType::score) {
    text += words.json_scale;
    for (std::size_t level = 0; level < question.options.size(); ++level) {
      text +=
          indented("\n" + described(std::to_string(level), question.options[level].description));
    }
    return text;
  }
  text += question.type == QuestionType::choice ? words.json_choice : words.json_independent;
  std::vector<Option> options = question.options;
  std::ranges::sort(options, {}, &Option::name);
  for (const Option& option : options) {
    text += indented("\n" + described(quoted(option.name), option.description));
  }
  return text;
}

// The examples as turns. In an open turn, the model asks itself all the questions on one text.
void add_examples(const Recipe& recipe, const Method& method, bool open_turn,
                  std::string_view after_state, std::vector<Message>& turns) {
  const Wording& words = recipe.wording;
  for (const Recipe::Example& example : recipe.examples | std::views::take(method.examples)) {
    const bool lettered = method.scoring == Scoring::letters && !example.lettered_answer.empty();
    const std::string& question = lettered ? example.lettered_question : example.question;
    const std::string answer =
        std::format("{}: {}", words.answer, lettered ? example.lettered_answer : example.answer);
    const std::string state = std::format("{}: {}{}", words.text, example.state, after_state);
    const std::string both = std::format("{}: {}\n{}", words.question, question, answer);
    if (open_turn && example.state.empty()) {
      turns.back().text += "\n\n" + both;
    } else if (open_turn) {
      turns.insert(turns.end(), {{Role::user, state}, {Role::assistant, both}});
    } else {
      turns.insert(turns.end(), {{Role::user, (example.state.empty() ? words.question : state) +
                                                  ": " + question},
                                 {Role::assistant, answer}});
    }
  }
}

}  // namespace

Asking ask(const Recipe& recipe, const Question& question, const Method& method,
           std::span<const Index> order, std::span<const std::string> codes) {
  const Wording& words = recipe.wording;
  if (question.type == QuestionType::noul) return ask_yes_or_no(words, question);
  if (method.scoring == Scoring::letters) return ask_by_letter(words, question, order, codes);
  if (question.type == QuestionType::score && !recipe.levels_by_text)
    return ask_by_number(words, question, order);
  return method.layout == Layout::unlisted ? ask_unlisted(words, question)
                                           : ask_by_label(words, question, order);
}

Asking ask_json(const Wording& words, const Request& request) {
  Asking asking{.question = words.ask_json};
  for (const Question& question : request.questions) asking.options += json_field(words, question);
  return asking;
}

std::vector<std::string> json_answers(const Request& request, const Decision& decision) {
  const Question& whole = request.questions[decision.question];
  std::string start = std::format("{{{}: ", quoted(whole.id));
  if (decision.option >= 0) {
    start += std::format("{{{}: ", quoted(whole.options[decision.option].name));
  }
  const std::vector<Option>& options = decision.asked.options;
  std::vector<std::string> answers;
  for (std::size_t i = 0; i < options.size(); ++i) {
    if (whole.type == QuestionType::score) {
      answers.push_back(
          std::format("{}{}{}", start, i, options.size() > 10 ? "," : ""));  // 1 starts 10
    } else {
      answers.push_back(
          start + (whole.type == QuestionType::choice ? quoted(options[i].name) : options[i].name));
    }
  }
  return answers;
}

Frame frame(const Recipe& recipe, const ChatFormat& format, const Method& method,
            std::string_view instructions, const Asking& asking) {
  const Wording& words = recipe.wording;
  const bool chat = format.is_chat();
  const bool open_turn = recipe.open_turn && chat;
  const bool question_first = method.layout == Layout::question_first;
  const bool own_head = question_first && asking.cue == words.rating;  // it can share no state
  Frame frame{{}, open_turn ? "" : (chat ? "\n\n" : "\n") + words.question, {}};
  std::vector<Message> turns = {{Role::system, !chat      ? words.completion_task
                                               : own_head ? words.scale_task
                                                          : words.task}};
  add_examples(recipe, method, open_turn, frame.after_state, turns);
  frame.head = format.open(turns, Role::user);
  if (!instructions.empty()) frame.head.text(filled(words.instructions, instructions));
  if (question_first)
    frame.head.text(std::format("{}: {}{}\n\n", words.question, asking.question, asking.options));
  frame.head.text(words.text);

  // After a question that came first, a small model needs it said again.
  if (open_turn) frame.tail.append(format.hand_over()).text(words.question);
  frame.tail.text(": ").text(asking.question).text(question_first ? "" : asking.options);
  if (!asking.how.empty()) frame.tail.text(question_first ? " " : "\n").text(asking.how);
  frame.tail.append(open_turn ? Prompt().text("\n") : format.hand_over());
  frame.tail.text(asking.cue.empty() ? words.answer : asking.cue);
  return frame;
}

}  // namespace sayso
