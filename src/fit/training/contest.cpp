#include "fit/training/contest.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sayso {

Gain::Gain(const Losses& from, const Losses& to) {
  const auto count = static_cast<double>(from.size());
  double sum = 0;
  double squares = 0;
  for (std::size_t i = 0; i < from.size(); ++i) {
    sum += from[i] - to[i];
    squares += std::pow(from[i] - to[i], 2);
  }
  mean = sum / count;
  standard_error = std::sqrt(std::max(0.0, squares / count - mean * mean) / count);
}

HeadFitter::Validated Contest::validate(Index column, const HeadFitter* fitter) const {
  const std::optional<LinearMap>& fixed = (*table_)[column].fixed_head;
  if (!fixed) return fitter->cross_validate(examples_);
  FloatRows scores{examples_.outcomes};
  for (const Index row : examples_.rows) {
    std::ranges::copy(fixed->apply(table_->values(column).row(row)),
                      std::back_inserter(scores.values));
  }
  return {std::move(scores), 0};
}

void Contest::enter(Index column, HeadFitter::Validated validated) {
  validated.scores.values.resize(examples_.rows.size() * examples_.outcomes);
  entries_[column] = std::move(validated);
  std::erase_if(candidates_,
                [&](const auto& known) { return std::ranges::count(known.first, column) > 0; });
}

const Contest::Candidate& Contest::candidate(const std::vector<Index>& columns) {
  if (const auto known = candidates_.find(columns); known != candidates_.end())
    return known->second;
  std::vector<const FloatRows*> scores;
  scores.reserve(columns.size());
  for (const Index column : columns) scores.push_back(&entries_.at(column).scores);
  const bool any_readout =
      std::ranges::any_of(columns, [&](Index column) { return is_readout(column); });
  Candidate made{columns, blend(scores, examples_, any_readout), {}, 0};
  for (Index i = 0; i < std::ssize(examples_.labels); ++i) {
    made.losses.push_back(-made.blend.log_probabilities.row(i)[examples_.labels[i]]);
    made.mean_loss += made.losses.back() / static_cast<double>(examples_.labels.size());
  }
  return candidates_.emplace(columns, std::move(made)).first->second;
}

const Contest::Candidate* Contest::best(const Allowance& allowance) {
  const auto keep_better = [](const Candidate*& kept, const Candidate& other) {
    if (kept == nullptr || other.mean_loss < kept->mean_loss) kept = &other;
  };
  std::map<std::pair<Feature::Source, bool>, const Candidate*> by_source;
  for (const auto& [column, entry] : entries_) {
    const auto& [feature, shared, fixed_head, values] = (*table_)[column];
    const bool allowed =
        feature.layers <= allowance.layers &&
        (shared || feature.layers == 0 || (is_readout(column) ? allowance.readout : allowance.own));
    if (allowed) keep_better(by_source[{feature.source, shared}], candidate({column}));
  }
  const Candidate* winner = nullptr;
  std::vector<Index> columns;
  for (const auto& [source, alone] : by_source) {
    keep_better(winner, *alone);
    columns.push_back(alone->columns.front());
  }
  if (!columns.empty()) keep_better(winner, candidate(columns));
  return winner;
}

Head Contest::head(const Candidate& chosen, const std::map<Index, HeadFitter>& fitters) const {
  const Index last = examples_.outcomes - 1;
  Head head;
  std::vector<float> bias = chosen.blend.bias;
  for (std::size_t source = 0; source < chosen.columns.size(); ++source) {
    const Index column = chosen.columns[source];
    const float weight = chosen.blend.weights[source];
    const std::optional<LinearMap>& fixed = (*table_)[column].fixed_head;
    const LinearMap map =
        fixed ? *fixed : fitters.at(column).fit(examples_, entries_.at(column).penalty);
    const Index width = map.weights.width;
    auto term = std::ranges::find(head.terms, table_->source_of(column), &Head::Term::feature);
    if (term == head.terms.end())
      term = head.terms.insert(term, {table_->source_of(column), std::vector<float>(last * width)});
    // Only differences between scores matter, so the last outcome's is taken from all.
    for (Index i = 0; i < last * width; ++i) {
      term->weights[i] += weight * (map.weights.values[i] - map.weights.row(last)[i % width]);
    }
    for (Index k = 0; k <= last; ++k) bias[k] += weight * map.bias[k];
  }
  for (Index k = 0; k < last; ++k) head.bias.push_back(bias[k] - bias[last]);
  return head;
}

}  // namespace sayso
