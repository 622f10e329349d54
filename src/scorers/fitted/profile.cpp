#include "scorers/fitted/profile.h"

#include <algorithm>
#include <cmath>
#include <format>
#include <numeric>
#include <set>

#include "base/fail.h"
#include "base/join.h"
#include "text/unicode.h"

namespace sayso {
namespace {

// Summed in a fixed order that vectorises, so the bits do not depend on the compiler.
double dot(const float* weights, std::span<const float> values) {
  constexpr std::size_t kWays = 16;
  float sums[kWays] = {};
  std::size_t at = 0;
  for (; at + kWays <= values.size(); at += kWays) {
    for (std::size_t way = 0; way < kWays; ++way) sums[way] += weights[at + way] * values[at + way];
  }
  for (; at < values.size(); ++at) sums[0] += weights[at] * values[at];
  return std::accumulate(sums, sums + kWays, 0.0);
}

Question unspaced(Question question) {
  question.instructions = without_spacing(question.instructions);
  for (Option& option : question.options)
    option = {without_spacing(option.name), without_spacing(option.description)};
  return question;
}

}  // namespace

std::vector<double> Head::probabilities(
    const std::function<std::span<const float>(Index)>& value_of) const {
  std::vector<double> scores(bias.begin(), bias.end());
  for (const Term& term : terms) {
    const std::span<const float> values = value_of(term.feature);
    for (std::size_t k = 0; k < scores.size(); ++k)
      scores[k] += dot(&term.weights[k * values.size()], values);
  }
  if (!std::isfinite(std::accumulate(scores.begin(), scores.end(), 0.0))) {
    fail(ErrorCode::bad_model, "the profile's scores are not finite: its weights overflow");
  }
  scores.push_back(0);
  return softmax(std::move(scores));
}

std::vector<Index> canonical_order(const Question& question) {
  std::vector<Index> order(question.type == QuestionType::noul ? 2 : question.options.size());
  std::iota(order.begin(), order.end(), 0);
  if (question.type == QuestionType::choice || question.type == QuestionType::independent) {
    std::ranges::sort(order, {},
                      [&](Index i) -> const std::string& { return question.options[i].name; });
  }
  return order;
}

std::string content_key(const Question& question, const std::string& instructions) {
  std::string key(1, static_cast<char>(question.type));
  const auto add = [&](const std::string& text) { key += std::format("{} {}", text.size(), text); };
  add(instructions);
  add(question.instructions);
  if (question.type == QuestionType::noul) {
    for (const char* side : {"true", "false"}) {
      const auto found = std::ranges::find(question.options, side, &Option::name);
      add(found != question.options.end() ? found->description : "");
    }
    return key;
  }
  for (const Index i : canonical_order(question)) {
    const Option& option = question.options[i];
    add(option.name);
    add(is_described(option) ? option.description : "");
  }
  return key;
}

void Profile::add(Fitted fitted) {
  by_content_.emplace(content_key(fitted.question, fitted.instructions), questions_.size());
  by_unspaced_content_.emplace(
      content_key(unspaced(fitted.question), without_spacing(fitted.instructions)),
      questions_.size());
  longest_instructions_ = std::max(longest_instructions_, fitted.instructions.size());
  questions_.push_back(std::move(fitted));
}

Profile::Match Profile::find(const Question& question, const std::string& instructions) const {
  // Far longer instructions cannot match, and each question would copy them to find that out.
  if (instructions.size() > 4 * longest_instructions_ + 1024) return {};
  if (const auto exact = by_content_.find(content_key(question, instructions));
      exact != by_content_.end())
    return {&questions_[exact->second], canonical_order(question)};
  const Question asked = unspaced(question);
  const auto found = by_unspaced_content_.find(content_key(asked, without_spacing(instructions)));
  if (found == by_unspaced_content_.end()) return {};

  // Spacing can change how names sort, so the options are paired by their names without it.
  const Fitted& fitted = questions_[found->second];
  Match match{&fitted, canonical_order(fitted.question)};
  if (question.type == QuestionType::noul || question.type == QuestionType::score) return match;
  std::map<std::string_view, Index> places;
  for (const Option& option : asked.options) {
    if (!places.emplace(option.name, std::ssize(places)).second) return {};
  }
  for (Index& place : match.listed_at)
    place = places.at(without_spacing(fitted.question.options[place].name));
  return match;
}

Request Profile::workflow() const {
  Request request{"", {}, questions_.front().instructions};
  for (const Fitted& fitted : questions_) request.questions.push_back(fitted.question);
  return request;
}

std::string describe(const Feature& feature) {
  const std::string name(kSourceNames[std::to_underlying(feature.source)]);
  const bool hidden = feature.source == Feature::Source::state_mean ||
                      feature.source == Feature::Source::prompt_end;
  return hidden ? std::format("{}@{}", name, feature.layers) : name;
}

std::string Profile::reader_of(std::span<const Head> heads) const {
  std::set<std::string> names;
  for (const Head& head : heads) {
    for (const Head::Term& term : head.terms) names.insert(describe(features[term.feature]));
  }
  return join(names, " + ");
}

}  // namespace sayso
