#pragma once

#include "scorers/decision.h"

// Puts a recipe's words around a question.
//
// A prompt is tokenized in four parts: head, state, tail and answer. Each cut lies at a control
// token, or between a word and the colon after it ("Text" | ": ..."), which no tokenizer merges
// across. So the parts give the same tokens as the whole, and a long state is tokenized once for
// all of its questions.
namespace sayso {

inline constexpr std::string_view kCueEnd = ":";
inline constexpr std::string_view kJsonStart = "{\"";

// How one question is put to the model.
struct Asking {
  std::string question = {};
  std::string options = {};               // the lines under it
  std::string how = {};                   // to answer
  std::string cue = {};                   // the word before the answer, if not the usual one
  std::vector<std::string> answers = {};  // what the model would write next, by option
};

// A prompt without its state and its answer.
struct Frame {
  Prompt head;
  std::string after_state;
  Prompt tail;
};

// `order` lists the options' indices as they are to be shown. `codes` serve letter scoring.
Asking ask(const Recipe& recipe, const Question& question, const Method& method,
           std::span<const Index> order, std::span<const std::string> codes);

// All of the questions at once, to be answered in one JSON object.
Asking ask_json(const Wording& words, const Request& request);

// That object's start, for each of a decision's options, as if its key came first.
std::vector<std::string> json_answers(const Request& request, const Decision& decision);

Frame frame(const Recipe& recipe, const ChatFormat& format, const Method& method,
            std::string_view instructions, const Asking& asking);

}  // namespace sayso
