#include "scorers/logits/compiled.h"

#include <cmath>

#include "sayso/error.h"
#include "scorers/logits/method.h"

namespace sayso {
namespace {

double mean_mass(std::span<const Readout> readouts, std::span<const Reading> readings) {
  double sum = 0;
  for (const Readout& readout : readouts) {
    for (const double score : readout.log_likelihoods(readings)) sum += std::exp(score);
  }
  return std::min(1.0, sum / static_cast<double>(readouts.size()));
}

}  // namespace

void collect_answers(const CompiledQuestions& compiled, std::span<const Reading> on_state,
                     std::span<const Reading> on_empty_state, bool label_mass, PriorCache& priors,
                     std::vector<Answer>& answers) {
  for (std::size_t index = 0; index < compiled.items.size(); ++index) {
    const auto& [decision, method, shortlist, prior_key, known_prior] = compiled.items[index];
    const std::vector<Readout>& readouts = compiled.on_state.readouts[index];
    Answer& answer = answers[decision.question];
    answer.method = method;
    if (readouts.empty()) {  // a single option
      answer.probabilities = {1.0};
      continue;
    }

    std::vector<double> scores = mean_scores(readouts, on_state);
    std::vector<double> prior = known_prior;
    if (method.prior > 0 && prior.empty()) {
      prior = mean_scores(compiled.on_empty_state.readouts[index], on_empty_state);
      priors.store(prior_key, prior);
    }
    debias(*compiled.recipe, decision.asked.type, method, prior, scores);
    if (!shortlist.shown.empty()) scores = shortlist.widen(scores, method.likeness);
    for (double& score : scores) score /= method.temperature;
    decision.record(softmax(std::move(scores)), answer);
    if (label_mass) {
      answer.label_mass = std::min(answer.label_mass.value_or(1), mean_mass(readouts, on_state));
    }
  }
}

void collect_traces(const CompiledQuestions& compiled, const PlannedReads& planned,
                    std::span<const Reading> readings, const Request& request,
                    const Tokenizer& tokenizer, std::vector<ReadTrace>& traces) {
  const Plan& plan = *planned.plan;
  check_listing(plan, traces);
  for (std::size_t index = 0; index < compiled.items.size(); ++index) {
    for (const Readout& readout : planned.readouts[index]) {
      for (Index r = readout.first_read(); r < readout.end_read(); ++r) {
        const Plan::Read& read = plan.reads()[r];
        ReadTrace& trace = traces.emplace_back(ReadTrace{
            request.questions[compiled.items[index].decision.question].id,
            &planned == &compiled.on_empty_state, "", plan.path_to(read.node), read.candidates});
        for (const Token token : trace.tokens) trace.prompt += tokenizer.decode(token);
        if (readings.empty()) continue;
        trace.logits = readings[r].logits;
        if (read.scope != Plan::Scope::candidates) trace.log_total = readings[r].log_total;
      }
    }
  }
}

}  // namespace sayso
