#include "scorers/logits/method.h"

#include <algorithm>
#include <cmath>

#include "scorers/decision.h"

namespace sayso {
namespace {

template <class Enum>
Enum or_automatic(const std::optional<Enum>& setting, Enum fallback) {
  return setting.value_or(Enum::automatic) == Enum::automatic ? fallback
                                                              : setting.value_or(fallback);
}

// The recipe's rules for one question. Its conditions see the scoring and the layout once those
// have been settled.
struct Rules {
  [[nodiscard]] bool holds(const Recipe::Rule& rule) const {
    const auto is_like_first = [&](const Option& option) {
      return is_described(option) && option.description == question.options.front().description;
    };
    return (!rule.described_alike || std::ranges::all_of(question.options, is_like_first)) &&
           (!rule.type || rule.type == question.type) &&
           (!rule.scoring || rule.scoring == scoring) && (!rule.layout || rule.layout == layout) &&
           (!rule.described ||
            rule.described == std::ranges::any_of(question.options, is_described)) &&
           std::ssize(question.options) >= rule.min_options &&
           state_bytes <= rule.max_state_bytes &&
           (!rule.state_fits_list || state_bytes <= bytes_of(question.options));
  }

  template <class Value>
  Value first(std::optional<Value> Recipe::Rule::* member, Value fallback) const {
    for (const Recipe::Rule& rule : recipe.rules) {
      if (rule.*member && holds(rule)) return *(rule.*member);
    }
    return fallback;
  }
  template <class Value>
  Value first(std::optional<Value> Settings::* member, Value fallback) const {
    for (const Recipe::Rule& rule : recipe.rules) {
      if (rule.settings.*member && holds(rule)) return *(rule.settings.*member);
    }
    return fallback;
  }

  const Recipe& recipe;
  const Question& question;
  Index state_bytes;
  std::optional<Scoring> scoring = {};
  std::optional<Layout> layout = {};
};

}  // namespace

Method choose_method(const Recipe& recipe, const Question& question, const Settings& settings,
                     const Circumstances& circumstances) {
  const QuestionType type = question.type;
  Rules rules{recipe, question, circumstances.has_media ? PTRDIFF_MAX : circumstances.state_bytes};
  Method method;
  method.scoring =
      or_automatic(settings.scoring,
                   circumstances.has_labels
                       ? or_automatic<Scoring>(rules.first(&Settings::scoring, {}), Scoring::labels)
                       : Scoring::letters);
  // Models count what they see and hear better than they map a count to a letter.
  if (method.scoring == Scoring::letters && circumstances.has_media && circumstances.has_labels &&
      is_numeric(question))
    method.scoring = Scoring::labels;
  rules.scoring = method.scoring;
  const bool json = method.scoring == Scoring::json;
  const auto usual = [&](auto member, auto plain) {
    return json ? plain : rules.first(member, plain);
  };

  method.style = or_automatic(settings.style, circumstances.model_style);
  method.layout = or_automatic(settings.layout, usual(&Settings::layout, Layout::state_first));
  if (method.layout == Layout::automatic ||
      (method.layout == Layout::unlisted &&
       (type != QuestionType::choice || method.scoring != Scoring::labels)))
    method.layout = Layout::state_first;
  rules.layout = method.layout;

  method.examples =
      std::min(settings.examples.value_or(
                   circumstances.room_for_examples ? usual(&Settings::examples, 0) : 0),
               static_cast<int>(recipe.examples.size()));
  const bool listed = !json && type != QuestionType::noul && method.layout != Layout::unlisted;
  const int distinct_orders = !listed ? 1
                              : type == QuestionType::score
                                  ? 2
                                  : static_cast<int>(question.options.size());
  method.orders = std::min(settings.orders.value_or(usual(&Settings::orders, 1)), distinct_orders);
  method.prior =
      settings.prior.value_or(circumstances.evidence_elsewhere ? 0 : usual(&Settings::prior, 0.0));
  method.temperature = settings.temperature.value_or(1) * usual(&Settings::temperature, 1.0);
  if (type == QuestionType::noul) method.yes_bias = usual(&Recipe::Rule::yes_bias, 0.0);
  // The encoder reads no media, and a list that comes first is there to stay cached.
  if (type == QuestionType::choice && !json && method.layout == Layout::state_first &&
      !circumstances.has_media && !circumstances.evidence_elsewhere)
    method.shortlist = settings.shortlist.value_or(usual(&Settings::shortlist, 0));
  if (method.shortlist > 0) method.likeness = usual(&Recipe::Rule::likeness, 0.0);
  return method;
}

// An empty state should favour no option of a choice. But it gives no reason to say yes, so a
// yes/no question is corrected only by how far its prior exceeds a typical "no". A sure answer to
// the empty state may be knowledge and not bias ("Is it free of insults?", "none of these"), so
// the correction is bounded. Only in a long list does most of a label's likelihood come from its
// wording.
void debias(const Recipe& recipe, QuestionType type, const Method& method,
            std::span<const double> prior, std::span<double> scores) {
  const Recipe::Prior& bounds = recipe.prior;
  scores[0] += method.yes_bias;
  if (method.prior == 0) return;
  if (type == QuestionType::noul) {
    const double excess = bounds.growth * (prior[0] - prior[1] - bounds.yes_to_nothing);
    scores[0] -= method.prior * std::clamp(excess, -bounds.most_help, bounds.most_hindrance);
    return;
  }
  const double floor =
      std::ssize(prior) <= bounds.floor_up_to ? std::ranges::max(prior) - bounds.floor : -INFINITY;
  for (std::size_t i = 0; i < scores.size(); ++i)
    scores[i] -= method.prior * std::max(prior[i], floor);
}

}  // namespace sayso
