#pragma once

#include "scorers/prompt/recipe.h"

namespace sayso {

// All that the defaults may look at besides the question itself. No other question is among it, so
// none can move an answer.
struct Circumstances {
  Style model_style;
  bool room_for_examples;  // in the model's context
  Index state_bytes;
  bool evidence_elsewhere;  // the state is blank, or the question or instructions have media
  bool has_labels;          // the options' names can be read as text
  bool has_media;           // in the state
};

// The caller's settings, with the rest from the first of the recipe's rules that gives each.
Method choose_method(const Recipe& recipe, const Question& question, const Settings& settings,
                     const Circumstances& circumstances);

// Corrects `scores` by the method's bias, and by its share of `prior`, the answer to an empty
// state. Both are log-probabilities.
void debias(const Recipe& recipe, QuestionType type, const Method& method,
            std::span<const double> prior, std::span<double> scores);

}  // namespace sayso
