#include <algorithm>
#include <cmath>

#include "sayso/decision.h"

namespace sayso {
namespace {

// 1 less the mean distance from the top level, relative to a uniform answer's from the middle.
double concentration(std::span<const double> p) {
  const auto top = static_cast<double>(top_option(p));
  const auto levels = static_cast<double>(p.size());
  double spread = 0;
  double uniform_spread = 0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    const auto level = static_cast<double>(i);
    spread += p[i] * std::abs(level - top);
    uniform_spread += std::abs(level - (levels - 1) / 2) / levels;
  }
  return 1 - spread / uniform_spread;
}

}  // namespace

std::ptrdiff_t top_option(std::span<const double> probabilities) {
  return std::ranges::max_element(probabilities) - probabilities.begin();
}

double entropy(std::span<const double> probabilities) {
  std::vector<double> sorted(probabilities.begin(),
                             probabilities.end());  // so the sum ignores the options' order
  std::ranges::sort(sorted);
  double sum = 0;
  for (const double share : sorted) sum -= share > 0 ? share * std::log(share) : 0;
  return sum;
}

std::ptrdiff_t cached_tokens(const Reply& reply) {
  return std::max<std::ptrdiff_t>(0,
                                  reply.input_tokens - reply.computed_tokens + reply.prior_tokens);
}

bool needs_review(const Answer& answer) {
  return std::find(answer.review.begin(), answer.review.end(), true) != answer.review.end();
}

double expected_level(std::span<const double> probabilities) {
  double mean = 0;
  for (std::size_t i = 0; i < probabilities.size(); ++i) {
    mean += static_cast<double>(i) * probabilities[i];
  }
  return std::min(mean,
                  static_cast<double>(probabilities.size() - 1));  // rounding can pass the top
}

double confidence(QuestionType type, std::span<const double> probabilities, ConfidenceRule rule) {
  const auto count = static_cast<double>(probabilities.size());
  const double top = probabilities[top_option(probabilities)];
  if (probabilities.size() == 1 || rule == ConfidenceRule::top) return top;
  const double value = rule == ConfidenceRule::entropy
                           ? 1 - entropy(probabilities) / std::log(count)
                       : type == QuestionType::score ? concentration(probabilities)
                                                     : (top - 1 / count) / (1 - 1 / count);
  return std::clamp(value, 0.0, 1.0);
}

}  // namespace sayso
