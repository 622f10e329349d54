#pragma once

#include <map>

#include "base/json.h"
#include "fit/evaluation/metrics.h"
#include "fit/labelled_rows.h"

namespace sayso {

// Scores answers against their labels, question by question.
class Evaluation {
 public:
  void add(const LabelledRow& row, const Request& request, const Reply& reply);
  // One decision: a choice, a score, a noul, or this option of an independent question. `p` is by
  // option, or P(yes) and P(no).
  void add(const LabelledRow& row, const Question& question, Index option,
           const std::vector<double>& p, Index truth);

  // {"questions": {ID: report}, and "all_yes_or_no": report if there are several of those}. A
  // report has n, metrics, confusion[expected][answered], worst_mistakes, reliability and
  // risk_coverage. Whole requests share no questions, so they go into "all" and "jobs": {JOB:
  // report}.
  [[nodiscard]] Json report() const;

 private:
  // Numbers names in the order in which they first appear.
  struct Numbering {
    Index of(const std::string& name);
    std::vector<std::string> names;
    std::map<std::string, Index> numbers;
  };
  struct Tally {
    Outcomes outcomes = Outcomes::classes;
    Numbering classes;
    std::vector<Observation> observations;
    std::vector<std::string> row_ids;  // by observation

    [[nodiscard]] Json report() const;
    [[nodiscard]] Json mixed_report() const;  // without the metrics that need common classes
  };

  void observe(Tally& tally, const LabelledRow& row, const Question& question,
               const std::vector<double>& p, Index truth);
  Tally& tally_of(const std::string& id);

  Numbering ids_;
  std::vector<Tally> tallies_;  // by id
  Tally all_yes_or_no_;
  Tally all_;  // of whole requests
  std::map<std::string, Tally> jobs_;
  Numbering families_;
  Numbering groups_;
};

}  // namespace sayso
