#include "fit/training/thresholds.h"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <cmath>
#include <map>
#include <ranges>

namespace sayso {
namespace {

constexpr double kDoubt = 0.05;
constexpr Index kThresholds = 50;

// The chance of at most this many errors in `rows` rows, were the error rate `rate`.
double binomial_tail(Index errors, Index rows, double rate) {
  if (errors >= rows) return 1;
  return cdf(boost::math::binomial(static_cast<double>(rows), rate), errors);
}

// The highest confidence at which too much of some class would pass as sure and wrong, or -1.
double confidence_that_hides_a_class(std::span<const Outcome> outcomes) {
  std::map<Index, std::pair<std::size_t, std::vector<double>>> classes;  // right; wrong confidences
  for (const Outcome& outcome : outcomes) {
    auto& [right, wrong] = classes[outcome.label];
    if (outcome.wrong) wrong.push_back(outcome.confidence);
    right += outcome.wrong ? 0 : 1;
  }
  double highest = -1;
  for (auto& [right, wrong] : classes | std::views::values) {
    const std::size_t allowed = std::min((right + wrong.size()) / 4, right);
    std::ranges::sort(wrong, std::greater());
    if (wrong.size() > allowed) highest = std::max(highest, wrong[allowed]);
  }
  return highest;
}

Certificate count_above(double threshold, const std::vector<Outcome>& outcomes) {
  Certificate counts{threshold, std::ssize(outcomes)};
  for (const Outcome& outcome : outcomes) {
    if (outcome.confidence < threshold) continue;
    ++counts.covered;
    counts.errors += outcome.wrong ? 1 : 0;
  }
  return counts;
}

// How many standard errors below the limit the held-out rows are expected to come.
double promise(const Certificate& rehearsed, Index held_out, double max_error) {
  const auto covered = static_cast<double>(rehearsed.covered);
  const double rate = (static_cast<double>(rehearsed.errors) + 0.5) / (covered + 1);
  const double rows = covered / static_cast<double>(rehearsed.rows) * static_cast<double>(held_out);
  return std::sqrt(rows) * (std::asin(std::sqrt(max_error)) - std::asin(std::sqrt(rate)));
}

}  // namespace

// Fixed-sequence testing: the thresholds and their order are fixed before the held-out rows are
// looked at, and the first one to fail an exact binomial test ends the search. A false certificate
// then needs the first unsafe threshold in the order to pass, which has a chance of at most kDoubt.
Certificate certify(std::vector<Outcome> rehearsal, const std::vector<Outcome>& held_out,
                    double max_error) {
  std::ranges::sort(rehearsal, std::greater(), &Outcome::confidence);
  std::vector<double> thresholds;
  for (Index step = 1; step <= kThresholds; ++step) {
    thresholds.push_back(rehearsal[(std::ssize(rehearsal) - 1) * step / kThresholds].confidence);
  }
  std::erase_if(thresholds, [floor = confidence_that_hides_a_class(rehearsal)](double threshold) {
    return threshold <= floor;
  });
  // The strictest thresholds cover too few rows to pass, so the search starts at the first that is
  // all but sure to, or else at the likeliest.
  constexpr double kSure = 4;
  const auto start = std::ranges::max_element(thresholds, {}, [&](double threshold) {
    return std::min(kSure,
                    promise(count_above(threshold, rehearsal), std::ssize(held_out), max_error));
  });

  // The held-out rows may end the search sooner, which keeps the bound, but must not move its
  // start.
  rehearsal.append_range(held_out);
  const double floor = confidence_that_hides_a_class(rehearsal);
  Certificate best{{}, std::ssize(held_out)};
  for (auto threshold = start; threshold != thresholds.end() && *threshold > floor; ++threshold) {
    const Certificate counts = count_above(*threshold, held_out);
    if (binomial_tail(counts.errors, counts.covered, max_error) > kDoubt) break;
    best = counts;
  }
  return best;
}

Index fewest_rows_to_certify(double max_error) {
  return static_cast<Index>(std::ceil(std::log(kDoubt) / std::log1p(-max_error)));
}

}  // namespace sayso
