#pragma once

#include <string>
#include <vector>

#include "sayso/generation.h"
#include "text/bpe/tokenizer.h"

namespace sayso {

// The text that a model expects around the turns of a conversation; see docs/recipes.md.
struct Markup {
  std::string name;
  std::vector<std::string> signs;   // a chat template with all of these is in this format,
  std::vector<std::string> unless;  // unless it has one of these
  std::string control;              // a token that the vocabulary must have
  bool begins = false;              // starts with BOS, whatever the template says
  bool trims = false;               // strips each turn, whatever the template says
  std::string openings[3];          // by role
  std::string closings[3];
  std::string user_after_system;
  std::string default_system;
  std::string empty_thought;
  std::string thought_sign;  // marks a template that supports thinking
  std::string before_answer;
};

// A Markup, resolved to one model's tokens.
struct ChatFormat {
  // `name` is a markup's, "none" for plain text, or "auto" to recognise the model's template.
  // Throws if the template is none that Sayso knows, or the vocabulary lacks the format's markers.
  static ChatFormat select(const Tokenizer& tokenizer, std::span<const Markup> markups,
                           std::string_view name);

  [[nodiscard]] bool is_chat() const { return name != "none"; }

  // These turns, then the opening of one for `next`. The model's own turn has thinking off.
  [[nodiscard]] Prompt open(const std::vector<Message>& turns, Role next) const;

  // Closes the user's turn and opens the model's, so that Sayso can prefill the answer.
  [[nodiscard]] Prompt hand_over() const;

  // What the model writes when its answer is complete: the end of its turn, or of the line.
  [[nodiscard]] Prompt end_of_answer() const;

  std::string name;
  Prompt begin;
  Prompt openings[3];  // by role
  Prompt closings[3];
  Prompt user_after_system;    // replaces the user's opening there
  bool trims = false;          // the blanks around a turn's text
  std::string before_answer;   // what the model itself would start its turn with
  std::string default_system;  // for a conversation that has no such turn
  Prompt empty_thought;
  Prompt no_thinking;  // empty_thought, if the model's turn must start with it
};

}  // namespace sayso
