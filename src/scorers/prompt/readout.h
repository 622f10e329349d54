#pragma once

#include <vector>

#include "runtime/plan.h"
#include "sayso/decision.h"

namespace sayso {

// Compares continuations of one prompt by their likelihood. They share a trie in the plan, so each
// common start is computed once, and what all of them start with is not read at all.
class Readout {
 public:
  // See Plan::add_exit. It applies only where a single read tells all continuations apart.
  struct Exit {
    std::int32_t layer;
    Plan::NodeId head;
  };

  // No continuation may be empty, or the start of another. `absolute` also measures the first step
  // against the whole vocabulary, which the comparison itself does not need.
  //
  // With `forks`, the model is read only where continuations part, and only their tokens compete
  // there, as in constrained decoding. A long label then costs and weighs no more than a short one.
  Readout(Plan& plan, Plan::NodeId prompt, std::span<const std::vector<Token>> continuations,
          bool absolute, bool forks, Exit exit);

  // By continuation, from the token at which they part. Without `absolute`, up to a common
  // constant.
  [[nodiscard]] std::vector<double> log_likelihoods(std::span<const Reading> readings) const;

  [[nodiscard]] Index steps() const;  // of all the continuations together

  // Its reads in the plan.
  [[nodiscard]] Index first_read() const { return first_read_; }
  [[nodiscard]] Index end_read() const { return end_read_; }

 private:
  struct Step {
    Index read;
    Index candidate;
  };
  std::vector<std::vector<Step>> steps_;  // by continuation
  bool forks_;
  Index first_read_;
  Index end_read_ = 0;
};

// Each option's log-probability, averaged over the orders in which it was asked.
std::vector<double> mean_scores(std::span<const Readout> readouts,
                                std::span<const Reading> readings);

// Throws unless the plan's reads could be listed after these. Each lists its whole prompt, so a
// listing can be far larger than the tree.
void check_listing(const Plan& plan, std::span<const ReadTrace> listed);

// Whether any of the sequences equals or starts another.
bool any_overlap(std::vector<std::vector<Token>> sequences);

std::vector<double> log_softmax(std::vector<double> scores);
std::vector<double> softmax(std::vector<double> scores);

}  // namespace sayso
