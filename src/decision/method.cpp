#include "decision/method.h"

#include <algorithm>
#include <cmath>

namespace sayso {
namespace {

constexpr Index kShortState = 1024;  // bytes

template <class Enum>
Enum or_automatic(const std::optional<Enum>& setting, Enum fallback) {
  return setting.value_or(Enum::automatic) == Enum::automatic ? fallback : setting.value_or(fallback);
}

}  // namespace

Settings merged(const Settings& settings, const Settings& defaults) {
  const auto either = [&](auto member) { return settings.*member ? settings.*member : defaults.*member; };
  return {either(&Settings::scoring), either(&Settings::style), either(&Settings::layout), either(&Settings::examples),
          either(&Settings::orders), either(&Settings::prior), either(&Settings::temperature)};
}

Method choose_method(const Question& question, const Settings& settings, const Circumstances& circumstances) {
  const QuestionType type = question.type;
  Method method;
  method.scoring = or_automatic(settings.scoring, circumstances.has_labels ? Scoring::labels : Scoring::letters);
  method.style = or_automatic(settings.style, circumstances.model_style);
  const bool json = method.scoring == Scoring::json;
  const bool scale_first = !json && type == QuestionType::score && circumstances.state_bytes <= kShortState;
  method.layout = or_automatic(settings.layout, scale_first ? Layout::question_first : Layout::state_first);
  method.examples = settings.examples.value_or(json || type == QuestionType::score ? 0 : Settings::kMostExamples);
  const int distinct_orders = json || type == QuestionType::noul ? 1
                              : type == QuestionType::score      ? 2
                                                                 : static_cast<int>(question.options.size());
  method.orders = std::min(settings.orders.value_or(1), distinct_orders);
  method.prior = settings.prior.value_or(json ? 0 : type == QuestionType::noul ? 1 : 0.5);
  method.temperature = settings.temperature.value_or(1);
  return method;
}

// An empty state favours no option of a choice. But it gives no reason to say yes, so there the
// right answer to it is not an even one.
void remove_prior(QuestionType type, double weight, std::span<const double> prior, std::span<double> scores) {
  constexpr double kYesToNothing = 0.1;
  for (std::size_t i = 0; i < scores.size(); ++i) scores[i] -= weight * prior[i];
  if (type == QuestionType::noul) scores[0] += weight * std::log(kYesToNothing / (1 - kYesToNothing));
}

}  // namespace sayso
