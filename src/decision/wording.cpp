#include "decision/wording.h"

#include <algorithm>
#include <format>
#include <set>

#include "base/json.h"
#include "text/unicode.h"

namespace sayso::wording {
namespace {

constexpr std::string_view kChatTask =
    "You read a text and answer questions about it. Say Yes only when the text clearly shows it.";
constexpr std::string_view kCompletionTask =
    "Each text below is followed by questions about it, and the correct answers.";

// Left to itself, a small model rates nearly everything at the top.
constexpr std::string_view kScaleTask =
    "You are a strict and careful judge. You use the whole scale.";
constexpr std::string_view kRating = "Rating";
constexpr std::string_view kWhichOption = "Which option fits the text best?";

struct Example {
  std::string_view state;  // or none, for one more question on the last
  std::string_view question;
  std::string_view answer;
};

// They teach the form of an answer, and that a question on a text's subject can still get a no. All
// question types have the same ones, so that they can share a state.
constexpr Example kExamples[Settings::kMostExamples] = {
    {"Can you move my table from seven to eight tonight?", "Is the writer cancelling a booking?",
     "No"},
    {"", "Is the writer changing a booking?", "Yes"},
    {"", "Is the writer asking about the menu?", "No"},
    {"", "Is the writer complaining?", "No"},
    {"my laptop keeps restarting, any idea what to do",
     "What does the writer need?\nOptions: a price quote, a receipt, technical help, to close an "
     "account",
     "technical help"},
    {"In the trial, patients on the new drug recovered three days sooner than the others.",
     "Did the drug help?", "Yes"},
    {"", "Did the drug have side effects?", "No"},
    {"my parcel was due on monday, where is it", "is the user asking for a refund?", "No"},
    {"", "is the user asking about shipping costs?", "No"},
    {"", "is the user asking about a delivery?", "Yes"},
    {"", "is the user changing their address?", "No"},
};
// Takes the place of the choice above when options have letters.
constexpr Example kLetteredExample = {
    kExamples[4].state,
    "What does the writer need?\nA. a price quote\nB. a receipt\nC. technical help\nD. to close an "
    "account\nAnswer with the letter.",
    "C"};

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

Asking ask_yes_or_no(const Question& question) {
  return {.question = or_default(question.instructions, "Is the answer yes or no?"),
          .options = sides_of(question, "Yes means", "No means"),
          .answers = {"Yes", "No"}};
}

Asking ask_by_letter(const Question& question, std::span<const Index> order,
                     std::span<const std::string> codes) {
  const std::vector<std::string> labels = labels_of(question);
  Asking asking{.question = or_default(question.instructions, kWhichOption),
                .how = "Answer with the letter.",
                .answers = std::vector<std::string>(order.size())};
  for (std::size_t place = 0; place < order.size(); ++place) {
    const Index option = order[place];
    asking.options += std::format("\n{}. {}", codes[place],
                                  described(labels[option], question.options[option].description));
    asking.answers[option] = codes[place];
  }
  return asking;
}

Asking ask_by_label(const Question& question, std::span<const Index> order) {
  Asking asking{.question = or_default(question.instructions, kWhichOption),
                .options = "\nOptions:",
                .answers = labels_of(question)};
  const bool one_line = std::ranges::none_of(question.options, [](const Option& option) {
    return is_described(option) || option.name.find(',') != std::string::npos;
  });
  for (const Index option : order) {
    const std::string_view separator = !one_line ? "\n- " : option == order.front() ? " " : ", ";
    const Option& listed = question.options[option];
    asking.options +=
        std::string(separator) +
        described(asking.answers[option], is_described(listed) ? listed.description : "");
  }
  return asking;
}

// With no list, the likelihood of each label is all there is. A small model loses its way in a long
// one.
Asking ask_unlisted(const Question& question) {
  return {.question = or_default(question.instructions, "What is this text about?") +
                      " Answer with a few keywords.",
          .cue = "Keywords",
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

Asking ask_by_number(const Question& question, std::span<const Index> order) {
  const std::string text = or_default(question.instructions, "Which level fits the text best?");
  const bool own = has_own_numbers(question);
  Asking asking{
      .question = text, .cue = kRating, .answers = std::vector<std::string>(order.size())};
  for (std::size_t place = 0; place < order.size(); ++place) {
    const std::string& level = question.options[order[place]].description;
    asking.answers[order[place]] = own ? level : std::to_string(place + 1);
    if (!own) asking.options += std::format("\n{}: {}", place + 1, indented(level));
  }
  asking.how = std::format("Rate it on the scale from {} to {}.", asking.answers[order.front()],
                           asking.answers[order.back()]);
  return asking;
}

std::string quoted(const std::string& text) {
  return to_text(text);
}

std::string json_field(const Question& question) {
  std::string text = std::format("\n{}: {}", quoted(question.id), indented(question.instructions));
  if (question.type == QuestionType::noul) {
    return text + " (true or false)" + indented(sides_of(question, "true", "false"));
  }
  if (question.type == QuestionType::score) {
    text += " (a number)";
    for (std::size_t level = 0; level < question.options.size(); ++level) {
      text +=
          indented("\n" + described(std::to_string(level), question.options[level].description));
    }
    return text;
  }
  text += question.type == QuestionType::choice
              ? " (one of these strings)"
              : " (an object with true or false for each of these keys)";
  std::vector<Option> options = question.options;
  std::ranges::sort(options, {}, &Option::name);
  for (const Option& option : options) {
    text += indented("\n" + described(quoted(option.name), option.description));
  }
  return text;
}

}  // namespace

// Models know "late fee" far better than "late_fee".
std::vector<std::string> labels_of(const Question& question) {
  std::vector<std::string> plain;
  std::vector<std::string> spaced;
  for (const Option& option : question.options) {
    plain.push_back(replace_all(option.name, "\n", " "));
    spaced.push_back(replace_all(plain.back(), "_", " "));
  }
  return std::set(spaced.begin(), spaced.end()).size() == spaced.size() ? spaced : plain;
}

Asking ask(const Question& question, const Method& method, std::span<const Index> order,
           std::span<const std::string> codes) {
  if (question.type == QuestionType::noul) return ask_yes_or_no(question);
  if (method.scoring == Scoring::letters) return ask_by_letter(question, order, codes);
  if (question.type == QuestionType::score) return ask_by_number(question, order);
  return method.layout == Layout::unlisted ? ask_unlisted(question) : ask_by_label(question, order);
}

Asking ask_gist() {
  return {.question = "In one word, what does it mean?"};
}

Frame keywords_after(Prompt head) {
  return {.head = std::move(head), .after_state = "\n\nKeywords", .tail = {}};
}

Asking ask_json(const Request& request) {
  Asking asking{.question = "Answer the questions in one JSON object, with their keys in order."};
  for (const Question& question : request.questions) asking.options += json_field(question);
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

std::string ask_about(const Question& question, const Option& option) {
  const std::string label =
      option.description.empty() ? replace_all(option.name, "_", " ") : option.description;
  if (question.instructions.empty()) return std::format("Does this apply to the text: {}?", label);
  return std::format("{} Does this apply: {}?", question.instructions, label);
}

Frame frame(const ChatFormat& format, const Method& method, std::string_view instructions,
            const Asking& asking) {
  const bool chat = format.is_chat();
  Frame frame{.head = {}, .after_state = chat ? "\n\nQuestion" : "\nQuestion", .tail = {}};
  const bool question_first = method.layout == Layout::question_first;
  const bool own_head = question_first && asking.cue == kRating;  // it shares no state anyway
  std::vector<Message> turns = {{Role::system, std::string(!chat      ? kCompletionTask
                                                           : own_head ? kScaleTask
                                                                      : kChatTask)}};
  for (int i = 0; i < method.examples; ++i) {
    const bool lettered =
        method.scoring == Scoring::letters && kExamples[i].state == kLetteredExample.state;
    const Example& example = lettered ? kLetteredExample : kExamples[i];
    const std::string start = example.state.empty()
                                  ? "Question"
                                  : std::format("Text: {}{}", example.state, frame.after_state);
    turns.push_back({Role::user, std::format("{}: {}", start, example.question)});
    turns.push_back({Role::assistant, std::format("Answer: {}", example.answer)});
  }
  frame.head = format.open(turns, Role::user);
  if (!instructions.empty()) frame.head.text(std::format("Instructions: {}\n\n", instructions));
  if (question_first) {
    frame.head.text(std::format("Question: {}\n\n", asking.question + asking.options));
  }
  frame.head.text("Text");

  // After a question that came first, a small model needs it said again.
  frame.tail.text(": ").text(asking.question).text(question_first ? "" : asking.options);
  if (!asking.how.empty()) frame.tail.text(question_first ? " " : "\n").text(asking.how);
  frame.tail.append(format.hand_over()).text(asking.cue);
  return frame;
}

}  // namespace sayso::wording
