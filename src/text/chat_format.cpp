#include "text/chat_format.h"

#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "base/join.h"
#include "text/unicode.h"

namespace sayso {
namespace {

// A later markup wins, so that a variant can follow the format that it is made from.
const Markup& find_markup(std::span<const Markup> markups, std::string_view name,
                          std::string_view source) {
  const auto in_source = [&](const std::string& sign) { return source.contains(sign); };
  for (const Markup& markup : markups | std::views::reverse) {
    const bool recognised = markup.signs.empty()
                                ? source.empty() && markup.name == "none"
                                : std::ranges::all_of(markup.signs, in_source) &&
                                      std::ranges::none_of(markup.unless, in_source);
    if (name == "auto" ? recognised : name == markup.name) return markup;
  }
  const std::string choices = join(markups | std::views::transform(&Markup::name), ", ");
  if (name != "auto")
    fail(ErrorCode::invalid, "the chat format \"{}\" is not one of {}", name, choices);
  fail(ErrorCode::bad_model,
       "the model's chat template is in a chat format that Sayso does not know; set `chat_format` "
       "to one of {}",
       choices);
}

}  // namespace

ChatFormat ChatFormat::select(const Tokenizer& tokenizer, std::span<const Markup> markups,
                              std::string_view name) {
  const TokenizerSpec& spec = tokenizer.spec();
  const std::string_view source = spec.chat_template;
  const Markup& markup = find_markup(markups, name, source);
  if (!markup.control.empty() && tokenizer.markup(markup.control).bytes() != 0) {
    fail(ErrorCode::bad_model,
         "the chat format {} needs the control token {}, which the tokenizer lacks", markup.name,
         markup.control);
  }

  ChatFormat format;
  format.name = markup.name;
  const bool begins =
      format.is_chat() ? markup.begins || source.contains("bos_token") : spec.adds_begin;
  if (begins && spec.begin != kNoToken) format.begin.control(spec.begin);
  for (int role = 0; role < 3; ++role) {
    format.openings[role] = tokenizer.markup(markup.openings[role]);
    format.closings[role] = tokenizer.markup(markup.closings[role]);
  }
  format.user_after_system = tokenizer.markup(markup.user_after_system);
  format.default_system = markup.default_system;
  format.before_answer = markup.before_answer;
  format.trims = markup.trims || source.contains("|trim") || source.contains("| trim");
  // If the template supports thinking, an empty thinking block turns it off.
  format.empty_thought = tokenizer.markup(markup.empty_thought);
  const std::size_t generation = source.rfind("add_generation_prompt");
  if (format.is_chat() && generation != std::string_view::npos &&
      source.substr(generation).contains(markup.thought_sign)) {
    format.no_thinking = format.empty_thought;
  }
  return format;
}

Prompt ChatFormat::hand_over() const {
  return Prompt(closings[static_cast<int>(Role::user)])
      .append(openings[static_cast<int>(Role::assistant)])
      .append(no_thinking)
      .text(before_answer);
}

Prompt ChatFormat::end_of_answer() const {
  const Token control = closings[static_cast<int>(Role::assistant)].segments().front().control;
  return control != kNoToken ? Prompt().control(control) : Prompt().text("\n");
}

Prompt ChatFormat::open(const std::vector<Message>& turns, Role next) const {
  Prompt prompt = begin;
  bool after_system = false;
  const auto opening = [&](Role role) -> const Prompt& {
    return after_system && role == Role::user ? user_after_system
                                              : openings[std::to_underlying(role)];
  };
  const auto add = [&](const Message& turn) {
    prompt.append(opening(turn.role))
        .text(turn.role == Role::assistant ? before_answer : "")
        .text(trims ? trimmed(turn.text) : turn.text)
        .append(closings[std::to_underlying(turn.role)]);
    after_system = turn.role == Role::system;
  };
  if (!default_system.empty() && !turns.empty() && turns.front().role != Role::system)
    add({Role::system, default_system});
  std::ranges::for_each(turns, add);
  prompt.append(opening(next));
  return next == Role::assistant ? prompt.append(no_thinking) : prompt;
}

}  // namespace sayso
