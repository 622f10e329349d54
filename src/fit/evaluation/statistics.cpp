#include "fit/evaluation/statistics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sayso {

double quantile(std::vector<double> samples, double share) {
  if (samples.empty()) return NAN;
  std::ranges::sort(samples);
  const double place = share * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(samples[below], samples[std::min(below + 1, samples.size() - 1)],
                   place - static_cast<double>(below));
}

std::vector<double> ranks_of(const std::vector<double>& values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return values[i]; });
  std::vector<double> ranks(values.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && values[order[end]] == values[order[first]]) ++end;
    for (std::size_t i = first; i < end; ++i) {
      ranks[order[i]] = static_cast<double>(first + end + 1) / 2;
    }
  }
  return ranks;
}

double spearman(const std::vector<double>& a, const std::vector<double>& b) {
  const auto centred = [](const std::vector<double>& values) {
    std::vector<double> ranks = ranks_of(values);
    for (double& rank : ranks) rank -= static_cast<double>(ranks.size() + 1) / 2;
    return ranks;
  };
  const auto dot = [](const auto& u, const auto& v) {
    return std::inner_product(u.begin(), u.end(), v.begin(), 0.0);
  };
  const std::vector<double> x = centred(a);
  const std::vector<double> y = centred(b);
  return dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
}

}  // namespace sayso
