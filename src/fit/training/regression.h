#pragma once

#include <memory>
#include <vector>

#include "base/types.h"

// Regularised softmax regression, with out-of-fold scores for each example.
namespace sayso {

// [row][column]
struct FloatRows {
  Index width = 0;
  std::vector<float> values = {};

  [[nodiscard]] Index rows() const { return width == 0 ? 0 : std::ssize(values) / width; }
  [[nodiscard]] std::span<const float> row(Index index) const {
    return std::span(values).subspan(index * width, width);
  }
};

// One decision's labelled rows.
struct Examples {
  static constexpr int kFolds = 5;

  Index outcomes = 2;
  bool ordered = false;     // the outcomes are the levels of a scale
  std::vector<Index> rows;  // in the features
  std::vector<Index> labels;
  std::vector<int> folds;
};

// weights * x + bias, as [outcome][input] and [outcome].
struct LinearMap {
  FloatRows weights;
  std::vector<float> bias;

  [[nodiscard]] std::vector<float> apply(std::span<const float> x) const;
};

// Scores a row by its dot products with these vectors, after centring both on the mean of `rows`.
LinearMap likeness_to(const FloatRows& vectors, const FloatRows& rows);

// Linear heads on one feature. Its standardised principal components are found once, for all of
// them, and in that basis a fit needs few steps.
class HeadFitter {
 public:
  HeadFitter() = default;
  // Only the first `rows` rows take part.
  HeadFitter(const FloatRows& feature, Index rows);

  // Out-of-fold scores: logits, relative to each outcome's log prior.
  struct Validated {
    FloatRows scores;  // [example][outcome]
    float penalty;     // the one that did best
  };
  [[nodiscard]] Validated cross_validate(const Examples& examples) const;
  [[nodiscard]] LinearMap fit(const Examples& examples, float penalty) const;

  struct Basis;

 private:
  std::shared_ptr<const Basis> basis_;
};

// A weighted sum of several sources' scores, plus a bias for each outcome. On one source, that is
// a temperature.
struct Blend {
  std::vector<float> weights;   // by source
  std::vector<float> bias;      // by outcome
  FloatRows log_probabilities;  // [example][outcome], cross-validated
};

// The bias starts from the class priors. `unfitted` says that a source has no bias of its own.
Blend blend(std::span<const FloatRows* const> scores, const Examples& examples, bool unfitted);

}  // namespace sayso
