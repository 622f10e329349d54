#pragma once

#include "fit/training/contest.h"

namespace sayso {

// One decision that is being fitted.
struct Entrant {
  Decision decision;
  std::vector<Index> labels;  // by shuffled row, in a profile's order of outcomes; -1 for none
  std::set<Index> own_columns = {};  // those not yet dropped
  Index readout = -1;                // its column, if there is a language model
  Index names =
      -1;  // for a choice: the column that compares the state with its options in the encoder
  double prompt_tokens = 0;   // what its own prompt adds to a typical state
  double readout_tokens = 0;  // and that with the labels
};

// Reads features for growing samples of the rows, drops the costly ones that are losing, and picks
// for each decision the cheapest candidate that is as good as its best.
class Selection {
 public:
  using Progress = std::function<void(std::string_view stage, Index done, Index total)>;

  // Only the first `rows` rows take part.
  Selection(FeatureTable& table, const Shuffled& shuffled, Index rows,
            std::set<Index> shared_columns, std::vector<Entrant>& entrants, int threads,
            Progress progress);

  struct Choice {
    Head head;  // its terms name columns
    const Contest* contest;
    const Contest::Candidate* chosen;
    std::vector<const Contest::Candidate*> compared;  // cheapest first
  };
  // By entrant. The pointers live as long as this does.
  std::vector<Choice> run();

 private:
  [[nodiscard]] std::set<Index> columns_in_play(bool encoders) const;
  [[nodiscard]] std::vector<Index> shared_depths() const;
  void hold_contests(Index rows, const std::set<Index>& columns);
  [[nodiscard]] Losses summed_losses(Index layers);
  void drop_deep_layers();
  static void drop_own_columns(Entrant& entrant, Contest& contest);
  [[nodiscard]] Choice choose(Contest& contest, Index least_layers) const;

  FeatureTable& table_;
  const Shuffled& shuffled_;
  Index rows_;
  std::set<Index> shared_columns_;
  std::vector<Entrant>& entrants_;
  int threads_;
  Progress progress_;

  Index sample_ = 0;               // rows in the contests at hand
  std::vector<Contest> contests_;  // by entrant
  std::map<Index, HeadFitter> fitters_;
};

// The labelled rows among the first `rows`.
Examples examples_of(const Entrant& entrant, const Shuffled& shuffled, Index rows);

}  // namespace sayso
