#pragma once

#include <map>

#include "fit/training/feature_table.h"
#include "scorers/fitted/profile.h"

namespace sayso {

// Each example's log loss under some way of answering.
using Losses = std::vector<double>;

// How much lower one loss is than another on the same examples, in nats an example.
struct Gain {
  Gain(const Losses& from, const Losses& to);

  double mean;
  double standard_error;
};

// Model selection for one decision: candidate heads, cross-validated on a table's first rows.
class Contest {
 public:
  struct Candidate {
    std::vector<Index> columns;
    Blend blend;
    Losses losses;
    double mean_loss;
  };
  // Which features a candidate may use.
  struct Allowance {
    Index layers;      // of the language model; 0 leaves only the encoder
    bool own = false;  // the decision's own prompt too
    bool readout = own;
  };

  Contest(const FeatureTable& table, Examples examples)
      : table_(&table), examples_(std::move(examples)) {}

  // One column's scores for the examples. Any number of threads may call this.
  [[nodiscard]] HeadFitter::Validated validate(Index column, const HeadFitter* fitter) const;
  // Adds a feature column as a candidate. Its scores may cover more than this contest's examples.
  void enter(Index column, HeadFitter::Validated validated);
  [[nodiscard]] const HeadFitter::Validated& entry(Index column) const {
    return entries_.at(column);
  }

  // The best column within the allowance, or the blend of each source's best if that is better.
  // Null if no column is allowed.
  const Candidate* best(const Allowance& allowance);
  const Candidate& candidate(const std::vector<Index>& columns);

  // The candidate fitted on all of the examples. Its terms name the columns that are read.
  [[nodiscard]] Head head(const Candidate& chosen,
                          const std::map<Index, HeadFitter>& fitters) const;

  [[nodiscard]] const Examples& examples() const { return examples_; }

 private:
  [[nodiscard]] bool is_readout(Index column) const {
    return (*table_)[column].feature.source == Feature::Source::readout;
  }

  const FeatureTable* table_;
  Examples examples_;
  std::map<Index, HeadFitter::Validated> entries_;
  std::map<std::vector<Index>, Candidate> candidates_;
};

}  // namespace sayso
