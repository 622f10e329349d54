#pragma once

#include <memory>

#include "scorers/decision.h"
#include "scorers/logits/prior_cache.h"
#include "scorers/logits/shortlist.h"
#include "scorers/prompt/readout.h"
#include "text/bpe/tokenizer.h"

namespace sayso {

// A plan, and where in it each decision is read.
struct PlannedReads {
  std::shared_ptr<Plan> plan;
  std::vector<std::vector<Readout>> readouts = {};  // by decision, then by order of the options
};

// Questions as plans, and the way from the model's readings back to answers.
struct CompiledQuestions {
  struct Item {
    Decision decision;
    Method method;
    Shortlist shortlist = {};
    PriorCache::Key prior_key = {};
    std::vector<double> prior = {};  // if it is wanted and was known
  };

  const Recipe* recipe;
  std::vector<Item> items;
  PlannedReads on_state;
  PlannedReads on_empty_state;  // only for the items whose prior is wanted and not known
};

// Fills these questions' entries of `answers`, which has one for each question of the request.
void collect_answers(const CompiledQuestions& compiled, std::span<const Reading> on_state,
                     std::span<const Reading> on_empty_state, bool label_mass, PriorCache& priors,
                     std::vector<Answer>& answers);

// Appends the reads of one of the two plans. Without readings they have no logits.
void collect_traces(const CompiledQuestions& compiled, const PlannedReads& planned,
                    std::span<const Reading> readings, const Request& request,
                    const Tokenizer& tokenizer, std::vector<ReadTrace>& traces);

}  // namespace sayso
