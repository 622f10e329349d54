#include "decision/method.h"

#include <algorithm>
#include <cmath>

#include "decision/decision.h"

namespace sayso {
namespace {

constexpr Index kShortState = 512;  // bytes: cheap enough to read again for each scale
constexpr Index kShortList = 16;    // options

template <class Enum>
Enum or_automatic(const std::optional<Enum>& setting, Enum fallback) {
  return setting.value_or(Enum::automatic) == Enum::automatic ? fallback
                                                              : setting.value_or(fallback);
}

bool can_go_unlisted(const Question& question, Scoring scoring) {
  return question.type == QuestionType::choice && scoring == Scoring::labels;
}

Layout default_layout(const Question& question, Scoring scoring, Index state_bytes) {
  if (scoring == Scoring::json) return Layout::state_first;
  if (question.type == QuestionType::score) {
    return state_bytes <= kShortState ? Layout::question_first : Layout::state_first;
  }
  if (std::ssize(question.options) <= kShortList) return Layout::state_first;
  if (can_go_unlisted(question, scoring) && std::ranges::none_of(question.options, is_described)) {
    return Layout::unlisted;
  }
  // The list must be given. Ahead of the state it stays cached, but then the state is read again.
  Index list_bytes = 0;
  for (const Option& option : question.options) {
    list_bytes += std::ssize(option.name) + std::ssize(option.description);
  }
  return state_bytes <= std::max(kShortState, list_bytes) ? Layout::question_first
                                                          : Layout::state_first;
}

double default_prior(QuestionType type, Layout layout) {
  if (type != QuestionType::choice) return 1;
  return layout == Layout::unlisted ? 0.75 : 0.5;  // without a list, common words have a head start
}

}  // namespace

Settings merged(const Settings& settings, const Settings& defaults) {
  const auto either = [&](auto member) {
    return settings.*member ? settings.*member : defaults.*member;
  };
  return {either(&Settings::scoring),    either(&Settings::style),  either(&Settings::layout),
          either(&Settings::examples),   either(&Settings::orders), either(&Settings::prior),
          either(&Settings::temperature)};
}

Method choose_method(const Question& question, const Settings& settings,
                     const Circumstances& circumstances) {
  const QuestionType type = question.type;
  Method method;
  method.scoring =
      or_automatic(settings.scoring, circumstances.has_labels ? Scoring::labels : Scoring::letters);
  // Models count what they see and hear better than they map a count to a letter.
  if (method.scoring == Scoring::letters && circumstances.has_media && circumstances.has_labels &&
      is_numeric(question))
    method.scoring = Scoring::labels;
  method.style = or_automatic(settings.style, circumstances.model_style);
  method.layout = or_automatic(
      settings.layout,
      default_layout(question, method.scoring,
                     circumstances.has_media ? PTRDIFF_MAX : circumstances.state_bytes));
  if (method.layout == Layout::unlisted && !can_go_unlisted(question, method.scoring)) {
    method.layout = Layout::state_first;
  }

  const bool json = method.scoring == Scoring::json;
  const bool scale_first = type == QuestionType::score && method.layout == Layout::question_first;
  const bool teach = !json && !scale_first && circumstances.room_for_examples;
  method.examples = settings.examples.value_or(teach ? Settings::kMostExamples : 0);

  const bool listed = !json && type != QuestionType::noul && method.layout != Layout::unlisted;
  const int distinct_orders = !listed ? 1
                              : type == QuestionType::score
                                  ? 2
                                  : static_cast<int>(question.options.size());
  method.orders = std::min(settings.orders.value_or(1), distinct_orders);
  method.prior = settings.prior.value_or(
      json || circumstances.evidence_elsewhere ? 0 : default_prior(type, method.layout));
  method.temperature = settings.temperature.value_or(1);
  return method;
}

// An empty state favours no option of a choice. But it gives no reason to say yes, so there the
// right answer to it is not an even one, and the questions that draw a yes from nothing need a
// wider margin than their prior alone. A sure answer to it may be knowledge and not bias ("Is it
// free of insults?", "none of these"), so the correction is bounded. Only in a long list does most
// of a label's likelihood come from its wording.
void remove_prior(QuestionType type, double weight, std::span<const double> prior,
                  std::span<double> scores) {
  constexpr double kMostBias = 4;  // in log-odds, like the rest
  if (type == QuestionType::noul) {
    constexpr double kYesToNothing = -1.85;  // about one in seven
    constexpr double kGrowth = 1.5;
    constexpr double kMostHelp = 1;  // towards yes: a sure no to nothing is the right answer
    constexpr double kMostHindrance = 3.5;
    const double excess = kGrowth * (prior[0] - prior[1] - kYesToNothing);
    scores[0] -= weight * std::clamp(excess, -kMostHelp, kMostHindrance);
    return;
  }
  const double floor =
      std::ssize(prior) <= kShortList ? std::ranges::max(prior) - kMostBias : -INFINITY;
  for (std::size_t i = 0; i < scores.size(); ++i) scores[i] -= weight * std::max(prior[i], floor);
}

}  // namespace sayso
