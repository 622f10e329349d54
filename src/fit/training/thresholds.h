#pragma once

#include <optional>
#include <vector>

#include "base/types.h"

// Thresholds above which the error rate is bounded with 95% confidence.
namespace sayso {

struct Outcome {
  double confidence;  // the top probability
  bool wrong;
  Index label = 0;  // the true class
};

struct Certificate {
  std::optional<double> threshold;  // none if no threshold could be shown to be safe
  Index rows = 0;
  Index covered = 0;  // at or above the threshold
  Index errors = 0;   // among those
};

// `held_out` must be independent rows that had no part in fitting or choosing. `rehearsal` may be
// any others: it only gives the thresholds that are tried, and their order. It must not be empty.
//
// A rare class could be all wrong within the bound. So in both sets together, a threshold may pass
// no more wrong answers of any class than a quarter of its rows, or than it has right ones.
Certificate certify(std::vector<Outcome> rehearsal, const std::vector<Outcome>& held_out,
                    double max_error);

// With fewer rows than this, not even a record without errors would do.
Index fewest_rows_to_certify(double max_error);

}  // namespace sayso
