#pragma once

#include "base/types.h"
#include "sayso/decision.h"

namespace sayso {

// `settings`, with what it leaves unset taken from `defaults`.
Settings merged(const Settings& settings, const Settings& defaults);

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

Method choose_method(const Question& question, const Settings& settings,
                     const Circumstances& circumstances);

// Takes `weight` of the answer to an empty state out of `scores`. Both are log-probabilities.
void remove_prior(QuestionType type, double weight, std::span<const double> prior,
                  std::span<double> scores);

}  // namespace sayso
