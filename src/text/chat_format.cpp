#include "text/chat_format.h"

#include <algorithm>

#include "base/fail.h"
#include "text/unicode.h"

namespace sayso {
namespace {

struct Markup {
  std::string_view name;
  std::vector<std::string_view> signs;  // a template that has all of these is this format
  std::string_view control;             // the vocabulary must have it
  bool begins;                          // with the BOS token, whatever the template says
  std::string_view openings[3];
  std::string_view closings[3];
  std::string_view user_after_system = openings[1];
  std::string_view empty_thought = "<think>\n\n</think>\n\n";
  std::string_view thought_sign = "<think>";  // in a template that can open one
  bool trims = false;                         // whatever the template says
  std::string_view before_answer = {};
};

const std::vector<Markup>& markups() {
  static const std::vector<Markup> all = {
      {"chatml",
       {"<|im_start|>", "<|im_end|>"},
       "<|im_start|>",
       false,
       {"<|im_start|>system\n", "<|im_start|>user\n", "<|im_start|>assistant\n"},
       {"<|im_end|>\n", "<|im_end|>\n", "<|im_end|>\n"}},
      {"llama3",
       {"<|start_header_id|>", "<|eot_id|>"},
       "<|start_header_id|>",
       true,
       {"<|start_header_id|>system<|end_header_id|>\n\n",
        "<|start_header_id|>user<|end_header_id|>\n\n",
        "<|start_header_id|>assistant<|end_header_id|>\n\n"},
       {"<|eot_id|>", "<|eot_id|>", "<|eot_id|>"}},
      {"gemma4",
       {"<|turn>", "<turn|>"},
       "<|turn>",
       true,
       {"<|turn>system\n", "<|turn>user\n", "<|turn>model\n"},
       {"<turn|>\n", "<turn|>\n", "<turn|>\n"},
       "<|turn>user\n",
       "<|channel>thought\n<channel|>",
       "<channel|>",
       true},
      {.name = "smolvlm",
       .signs = {"<end_of_utterance>"},
       .control = "<end_of_utterance>",
       .begins = true,
       .openings = {"System: ", "User: ", "Assistant:"},
       .closings = {"<end_of_utterance>\n", "<end_of_utterance>\n", "<end_of_utterance>\n"},
       .before_answer = " "},
      {"llama2",
       {"[INST]", "<<SYS>>"},
       "</s>",
       true,
       {"[INST] <<SYS>>\n", "[INST] ", " "},
       {"\n<</SYS>>\n\n", " [/INST]", " </s><s>"},
       ""},
      {"zephyr",
       {"<|user|>\n", "<|assistant|>", "eos_token"},
       "</s>",
       false,
       {"<|system|>\n", "<|user|>\n", "<|assistant|>\n"},
       {"</s>\n", "</s>\n", "</s>\n"}},
      {"none", {}, "", false, {"", "", ""}, {"\n\n", "\n", "\n\n"}},
  };
  return all;
}

bool contains(std::string_view text, std::string_view part) {
  return text.contains(part);
}

const Markup& find_markup(std::string_view name, std::string_view source) {
  // Relatives of these formats, which share their markers and add one.
  const bool relative = contains(source, "<|im_sep|>") || contains(source, "<|end|>");
  for (const Markup& markup : markups()) {
    const bool recognised = markup.signs.empty()
                                ? source.empty()
                                : !relative && std::ranges::all_of(markup.signs, [&](auto sign) {
                                    return contains(source, sign);
                                  });
    if (name == "auto" ? recognised : name == markup.name) return markup;
  }
  constexpr std::string_view kChoices = "chatml, gemma4, llama3, llama2, smolvlm, zephyr or none";
  if (name != "auto") {
    fail(ErrorCode::invalid, "the chat format \"{}\" is not one of {}", name, kChoices);
  }
  fail(ErrorCode::bad_model,
       "the model's chat template is in a chat format that Sayso does not know; set --chat-format "
       "to {}",
       kChoices);
}

}  // namespace

ChatFormat ChatFormat::select(const Tokenizer& tokenizer, std::string_view name) {
  const TokenizerSpec& spec = tokenizer.spec();
  const std::string_view source = spec.chat_template;
  const Markup& markup = find_markup(name, source);
  if (!markup.control.empty() && tokenizer.markup(markup.control).bytes() != 0) {
    fail(ErrorCode::bad_model,
         "the chat format {} needs the control token {}, which the tokenizer lacks", markup.name,
         markup.control);
  }

  ChatFormat format;
  format.name = markup.name;
  const bool begins =
      format.is_chat() ? markup.begins || contains(source, "bos_token") : spec.adds_begin;
  if (begins && spec.begin != kNoToken) format.begin.control(spec.begin);
  for (int role = 0; role < 3; ++role) {
    format.openings[role] = tokenizer.markup(markup.openings[role]);
    format.closings[role] = tokenizer.markup(markup.closings[role]);
  }
  format.user_after_system = tokenizer.markup(markup.user_after_system);
  format.before_answer = markup.before_answer;
  format.trims = markup.trims || contains(source, "|trim") || contains(source, "| trim");
  // A template that can open a thought in the model's turn is given an empty one.
  format.empty_thought = tokenizer.markup(markup.empty_thought);
  const std::size_t generation = source.rfind("add_generation_prompt");
  if (format.is_chat() && generation != std::string_view::npos &&
      contains(source.substr(generation), markup.thought_sign)) {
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
  for (const Message& turn : turns) {
    prompt.append(opening(turn.role))
        .text(turn.role == Role::assistant ? before_answer : "")
        .text(trims ? trimmed(turn.text) : turn.text)
        .append(closings[std::to_underlying(turn.role)]);
    after_system = turn.role == Role::system;
  }
  prompt.append(opening(next));
  return next == Role::assistant ? prompt.append(no_thinking) : prompt;
}

}  // namespace sayso
