#pragma once

#include <vector>

namespace sayso {

// The value below which this share of the samples lies, by linear interpolation. NaN for none.
double quantile(std::vector<double> samples, double share);

// The correlation of two series' ranks, with ties at their mean rank. NaN if one is constant.
double spearman(const std::vector<double>& a, const std::vector<double>& b);

// The ranks from 1 on, with ties at their mean.
std::vector<double> ranks_of(const std::vector<double>& values);

}  // namespace sayso
