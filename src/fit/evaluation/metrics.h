#pragma once

#include <string_view>
#include <vector>

#include "base/types.h"

namespace sayso {

// One labelled decision and what the model made of it. Classes are numbered across all rows.
struct Observation {
  Index truth = 0;
  Index predicted = 0;
  double truth_probability = 0;
  double top_probability = 0;
  double squared_error = 0;  // the Brier score, summed over the classes
  double value = 0;          // P(yes), or the mean level
  Index family = 0;
  Index group = 0;  // observations of one group are resampled together
};

// In a yes/no question class 0 is yes. On a scale the class is the level.
enum class Outcomes { classes, yes_or_no, levels };

// A value with its 95% bootstrap interval. NaN where it is not defined.
struct Metric {
  std::string_view name;
  double value;
  double low;
  double high;
};

// The metrics that apply, defined as in scikit-learn. The same observations give the same
// intervals.
std::vector<Metric> measure(const std::vector<Observation>& observations, Outcomes outcomes);

// The observations whose top probability lies in one tenth of its range.
struct ReliabilityBin {
  double probability = 0;  // their mean
  double accuracy = 0;
  Index count = 0;
};
std::vector<ReliabilityBin> reliability(
    const std::vector<Observation>& observations);  // none is empty

// What acting only on answers with at least this top probability would give.
struct RiskPoint {
  double threshold;
  double coverage;
  double error;
};
std::vector<RiskPoint> risk_coverage(std::vector<Observation> observations);  // up to 50 points

}  // namespace sayso
