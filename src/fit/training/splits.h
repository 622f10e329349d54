#pragma once

#include "fit/labelled_rows.h"
#include "fit/training/regression.h"

namespace sayso {

// Labelled rows in a fixed pseudo-random order. Rows with the same state, or the same group, are
// neighbours, and never land on two sides of a split.
struct Shuffled {
  explicit Shuffled(std::span<const LabelledRow> labelled);

  // This share of the groups, from the end.
  struct Tail {
    Index place;
    Index groups;
  };
  [[nodiscard]] Tail tail(double share) const;

  // Assigns stratified folds: each outcome is spread over them as evenly as the groups allow.
  void deal_folds(Examples& examples) const;

  std::vector<const LabelledRow*> rows;
  std::vector<Index> groups;  // by shuffled position: that of its group's first row
};

}  // namespace sayso
