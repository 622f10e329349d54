#include "fit/training/selection.h"

#include <algorithm>

#include "base/parallel.h"

namespace sayso {
namespace {
using Source = Feature::Source;

constexpr Index kFewestToJudge = 32;       // labels, before anything is dropped
constexpr double kCostlyTokens = 100;      // a cheaper readout is judged on twice as many
constexpr Index kSampleForDepth = 256;     // heads need this many rows to show what they can do
constexpr double kNegligible = 0.01;       // nats a row
constexpr double kPricePerToken = 0.0005;  // likewise: what a decision's own tokens have to earn

// Whether the gain could still turn out to be worth that much.
bool may_earn(const Gain& gain, double price) {
  return gain.mean + gain.standard_error > std::max(kNegligible, price);
}

// The first of these that is within noise of the best.
std::size_t cheapest_equal(const std::vector<const Losses*>& ladder) {
  const Losses* best = ladder.front();
  for (const Losses* losses : ladder) {
    if (Gain(*best, *losses).mean > 0) best = losses;
  }
  return std::ranges::find_if(ladder,
                              [&](const Losses* losses) {
                                const Gain gain(*losses, *best);
                                return gain.mean <= std::max(kNegligible, gain.standard_error);
                              }) -
         ladder.begin();
}

}  // namespace

Examples examples_of(const Entrant& entrant, const Shuffled& shuffled, Index rows) {
  const Question& asked = entrant.decision.asked;
  Examples examples{std::ssize(asked.options), asked.type == QuestionType::score, {}, {}, {}};
  for (Index row = 0; row < rows; ++row) {
    if (entrant.labels[row] < 0) continue;
    examples.rows.push_back(row);
    examples.labels.push_back(entrant.labels[row]);
  }
  shuffled.deal_folds(examples);
  return examples;
}

Selection::Selection(FeatureTable& table, const Shuffled& shuffled, Index rows,
                     std::set<Index> shared_columns, std::vector<Entrant>& entrants, int threads,
                     Progress progress)
    : table_(table),
      shuffled_(shuffled),
      rows_(rows),
      shared_columns_(std::move(shared_columns)),
      entrants_(entrants),
      threads_(threads),
      progress_(std::move(progress)) {}

std::set<Index> Selection::columns_in_play(bool encoders) const {
  std::set<Index> columns = shared_columns_;
  for (const Entrant& entrant : entrants_)
    columns.insert(entrant.own_columns.begin(), entrant.own_columns.end());
  std::erase_if(columns, [&](Index column) {
    return (table_[column].feature.source == Source::encoder) != encoders;
  });
  return columns;
}

// In rising order. The encoder's is 0.
std::vector<Index> Selection::shared_depths() const {
  std::set<Index> depths;
  for (const Index column : shared_columns_) depths.insert(table_[column].feature.layers);
  return {depths.begin(), depths.end()};
}

void Selection::hold_contests(Index rows, const std::set<Index>& columns) {
  sample_ = rows;
  contests_.clear();
  struct Entry {
    Contest* contest;
    Index column;
    HeadFitter::Validated validated = {};
  };
  std::vector<Entry> entries;
  contests_.reserve(entrants_.size());
  for (const Entrant& entrant : entrants_) {
    Contest& contest = contests_.emplace_back(table_, examples_of(entrant, shuffled_, rows));
    if (rows < rows_ && std::ssize(contest.examples().rows) < kFewestToJudge) continue;
    for (const Index column : columns) {
      if (table_[column].shared || entrant.own_columns.contains(column))
        entries.push_back({&contest, column});
    }
    if (entrant.names >= 0) entries.push_back({&contest, entrant.names});
  }

  fitters_.clear();
  std::vector<Index> headed(columns.begin(), columns.end());
  std::erase_if(headed, [&](Index column) { return table_[column].fixed_head.has_value(); });
  for (const Index column : headed) fitters_[column];
  for_each_item(threads_, std::ssize(headed), [&](Index i, int /*thread*/) {
    fitters_.at(headed[i]) = HeadFitter(table_[headed[i]].values, rows);
  });
  for_each_item(threads_, std::ssize(entries), [&](Index i, int /*thread*/) {
    const auto fitter = fitters_.find(entries[i].column);
    entries[i].validated = entries[i].contest->validate(
        entries[i].column, fitter != fitters_.end() ? &fitter->second : nullptr);
  });
  for (Entry& entry : entries) entry.contest->enter(entry.column, std::move(entry.validated));
}

// Shared features are paid for once, so it is the sum over all decisions that counts. By row.
Losses Selection::summed_losses(Index layers) {
  for_each_item(threads_, std::ssize(contests_),
                [&](Index i, int /*thread*/) { contests_[i].best({layers}); });
  Losses sums(sample_);
  for (Contest& contest : contests_) {
    const Contest::Candidate* best = contest.best({layers});
    for (std::size_t i = 0; best != nullptr && i < best->losses.size(); ++i) {
      sums[contest.examples().rows[i]] += best->losses[i];
    }
  }
  return sums;
}

void Selection::drop_deep_layers() {
  const bool all_judged = std::ranges::all_of(contests_, [](const Contest& contest) {
    return std::ssize(contest.examples().rows) >= kSampleForDepth / 2;
  });
  for (std::vector<Index> depths = shared_depths(); all_judged && depths.size() > 1;
       depths.pop_back()) {
    if (may_earn(Gain(summed_losses(depths.end()[-2]), summed_losses(depths.back())), 0)) return;
    std::erase_if(shared_columns_,
                  [&](Index column) { return table_[column].feature.layers == depths.back(); });
  }
}

void Selection::drop_own_columns(Entrant& entrant, Contest& contest) {
  const Contest::Candidate* without = contest.best({kAllLayers});
  if (entrant.own_columns.empty() || without == nullptr) return;
  const auto earns = [&](bool readout) {
    const double tokens = readout ? entrant.readout_tokens : entrant.prompt_tokens;
    return may_earn(Gain(without->losses, contest.best({kAllLayers, true, readout})->losses),
                    kPricePerToken * tokens);
  };
  if (entrant.own_columns.contains(entrant.readout)) {
    if (contest.candidate({entrant.readout}).mean_loss < without->mean_loss || earns(true)) return;
    entrant.own_columns.erase(entrant.readout);
  }
  if (!earns(false)) entrant.own_columns.clear();
}

Selection::Choice Selection::choose(Contest& contest, Index least_layers) const {
  std::set<Index> depths;
  for (const bool encoders : {true, false}) {
    for (const Index column : columns_in_play(encoders))
      depths.insert(table_[column].feature.layers);
  }
  Choice choice{{}, &contest, nullptr, {}};
  std::vector<const Losses*> ladder;
  std::vector<const Contest::Candidate*> affordable;
  for (const bool own : {false, true}) {
    for (const Index layers : depths) {
      const Contest::Candidate* best = contest.best({layers, own});
      if (best == nullptr) continue;
      if (std::ranges::count(choice.compared, best) == 0) choice.compared.push_back(best);
      if (layers < least_layers) continue;  // those layers are paid for anyway
      affordable.push_back(best);
      ladder.push_back(&best->losses);
    }
  }
  choice.chosen = affordable[cheapest_equal(ladder)];
  choice.head = contest.head(*choice.chosen, fitters_);
  return choice;
}

std::vector<Selection::Choice> Selection::run() {
  const auto read = [&](Index end) {
    table_.read_up_to(end, columns_in_play(false),
                      [&](Index done) { progress_("language model", done, rows_); });
  };
  const auto all_columns = [&] {
    std::set<Index> columns = columns_in_play(true);
    columns.merge(columns_in_play(false));
    return columns;
  };

  // The encoder has been run on every row, and is the baseline for a decision's own prompt.
  const std::set<Index> encoder = columns_in_play(true);
  if (!columns_in_play(false).empty()) hold_contests(rows_, encoder);
  const std::vector<Contest> on_all_rows = std::move(contests_);

  for (Index sample = kFewestToJudge; 3 * sample < 2 * rows_ && !columns_in_play(false).empty();
       sample *= 2) {
    read(sample);
    const bool any_own =
        std::ranges::any_of(entrants_, [](const Entrant& e) { return !e.own_columns.empty(); });
    if (!any_own && sample != kSampleForDepth) continue;
    hold_contests(sample, all_columns());
    if (sample >= kSampleForDepth) drop_deep_layers();
    for_each_item(threads_, std::ssize(entrants_), [&](Index i, int /*thread*/) {
      if (std::ssize(contests_[i].examples().rows) < kFewestToJudge) return;
      if (sample == kFewestToJudge && entrants_[i].readout_tokens < kCostlyTokens) return;
      for (const Index column : encoder) contests_[i].enter(column, on_all_rows[i].entry(column));
      drop_own_columns(entrants_[i], contests_[i]);
    });
  }

  read(rows_);
  hold_contests(rows_, all_columns());
  const std::vector<Index> depths = shared_depths();
  std::vector<Losses> sums;
  std::vector<const Losses*> ladder;
  sums.reserve(depths.size());
  ladder.reserve(depths.size());
  for (const Index layers : depths) ladder.push_back(&sums.emplace_back(summed_losses(layers)));
  const Index shared_layers = depths[cheapest_equal(ladder)];

  std::vector<Choice> choices(entrants_.size());
  for_each_item(threads_, std::ssize(choices),
                [&](Index i, int /*thread*/) { choices[i] = choose(contests_[i], shared_layers); });
  return choices;
}

}  // namespace sayso
