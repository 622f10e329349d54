#include "fit/evaluation/evaluation.h"

#include <algorithm>
#include <numeric>

#include "request/labels.h"

namespace sayso {

Index Evaluation::Numbering::of(const std::string& name) {
  const auto [entry, added] = numbers.try_emplace(name, std::ssize(names));
  if (added) names.push_back(name);
  return entry->second;
}

Evaluation::Tally& Evaluation::tally_of(const std::string& id) {
  const Index number = ids_.of(id);
  tallies_.resize(ids_.names.size());
  return tallies_[number];
}

void Evaluation::add(const LabelledRow& row, const Request& request, const Reply& reply) {
  for (std::size_t q = 0; q < request.questions.size(); ++q) {
    const Question& question = request.questions[q];
    const std::vector<double>& p = reply.answers[q].probabilities;
    for (std::size_t i = 0; i < row.expected[q].size(); ++i) {
      if (row.expected[q][i] == kNoLabel) continue;
      const bool independent = question.type == QuestionType::independent;
      add(row, question, static_cast<Index>(i), independent ? std::vector{p[i], 1 - p[i]} : p,
          row.expected[q][i]);
    }
  }
}

void Evaluation::add(const LabelledRow& row, const Question& question, Index option,
                     const std::vector<double>& p, Index truth) {
  const bool yes_or_no =
      question.type != QuestionType::choice && question.type != QuestionType::score;
  const Question noul;
  const auto add_to = [&](Tally& tally) {
    observe(tally, row, yes_or_no ? noul : question, p, truth);
  };
  add_to(row.whole ? jobs_[row.job] : tally_of(decision_name(question, option)));
  if (row.whole) add_to(all_);
  if (yes_or_no) add_to(all_yes_or_no_);
}

void Evaluation::observe(Tally& tally, const LabelledRow& row, const Question& question,
                         const std::vector<double>& p, Index truth) {
  tally.outcomes = question.type == QuestionType::noul    ? Outcomes::yes_or_no
                   : question.type == QuestionType::score ? Outcomes::levels
                                                          : Outcomes::classes;
  const Index top = top_option(p);
  Observation one{.truth_probability = p[truth],
                  .top_probability = p[top],
                  .value = question.type == QuestionType::noul ? p[0] : expected_level(p),
                  .family = families_.of(row.family),
                  .group = groups_.of(row.group)};
  for (Index i = 0; i < std::ssize(p); ++i) {
    const Index number = tally.classes.of(outcome_name(question, i));
    if (i == truth) one.truth = number;
    if (i == top) one.predicted = number;
    const double error = p[i] - (i == truth ? 1 : 0);
    one.squared_error += error * error;
  }
  tally.observations.push_back(one);
  tally.row_ids.push_back(row.id);
}

Json Evaluation::Tally::report() const {
  constexpr std::size_t kMistakes = 5;
  Json out = {{"n", observations.size()}};
  for (const Metric& metric : measure(observations, outcomes)) {
    out["metrics"][metric.name] = {
        {"value", metric.value}, {"low", metric.low}, {"high", metric.high}};
  }
  std::map<std::pair<Index, Index>, Index> confusion;
  for (const Observation& one : observations) ++confusion[{one.truth, one.predicted}];
  for (const auto& [pair, count] : confusion) {
    out["confusion"][classes.names[pair.first]][classes.names[pair.second]] = count;
  }

  std::vector<std::size_t> wrong(observations.size());
  std::iota(wrong.begin(), wrong.end(), 0);
  std::erase_if(wrong,
                [&](std::size_t i) { return observations[i].truth == observations[i].predicted; });
  std::ranges::stable_sort(wrong, {},
                           [&](std::size_t i) { return observations[i].truth_probability; });
  wrong.resize(std::min(wrong.size(), kMistakes));
  out["worst_mistakes"] = Json::array();
  for (const std::size_t i : wrong) {
    const Observation& one = observations[i];
    out["worst_mistakes"].push_back({{"id", row_ids[i]},
                                     {"expected", classes.names[one.truth]},
                                     {"expected_probability", one.truth_probability},
                                     {"answered", classes.names[one.predicted]},
                                     {"answered_probability", one.top_probability}});
  }
  for (const auto& [confidence, accuracy, count] : reliability(observations)) {
    out["reliability"].push_back(
        {{"probability", confidence}, {"accuracy", accuracy}, {"n", count}});
  }
  for (const auto& [threshold, coverage, error] : risk_coverage(observations)) {
    out["risk_coverage"].push_back(
        {{"threshold", threshold}, {"coverage", coverage}, {"error", error}});
  }
  return out;
}

Json Evaluation::Tally::mixed_report() const {
  Tally mixed = *this;
  mixed.outcomes = Outcomes::classes;
  Json out = mixed.report();
  out.erase("confusion");
  for (const char* name : {"balanced_accuracy", "family_balanced_accuracy", "macro_f1"})
    out["metrics"].erase(name);
  return out;
}

Json Evaluation::report() const {
  Json out = {{"questions", Json::object()}};
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    append_member(out["questions"], ids_.names[i], tallies_[i].report());
  }
  if (!jobs_.empty()) out["all"] = all_.mixed_report();
  for (const auto& [job, tally] : jobs_) out["jobs"][job] = tally.mixed_report();
  if (std::ranges::count(tallies_, Outcomes::yes_or_no, &Tally::outcomes) > 1 ||
      (!jobs_.empty() && !all_yes_or_no_.observations.empty())) {
    out["all_yes_or_no"] = all_yes_or_no_.report();
  }
  return out;
}

}  // namespace sayso
