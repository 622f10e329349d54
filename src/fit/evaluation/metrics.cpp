#include "fit/evaluation/metrics.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "fit/evaluation/statistics.h"

namespace sayso {
namespace {
using Sample = std::vector<Observation>;

template <class Values, class Of>
double mean(const Values& values, const Of& of) {
  double sum = 0;
  for (const auto& value : values) sum += of(value);
  return sum / static_cast<double>(values.size());
}

template <class Of>
std::vector<double> column(const Sample& sample, const Of& of) {
  std::vector<double> values;
  for (const Observation& one : sample) values.push_back(static_cast<double>(one.*of));
  return values;
}

struct ClassCounts {
  double actual = 0;
  double predicted = 0;
  double both = 0;

  [[nodiscard]] double f1() const { return 2 * both / (actual + predicted); }
};

std::map<Index, ClassCounts> count_classes(const Sample& sample) {
  std::map<Index, ClassCounts> classes;
  for (const Observation& one : sample) {
    ++classes[one.truth].actual;
    ++classes[one.predicted].predicted;
    if (one.truth == one.predicted) ++classes[one.truth].both;
  }
  return classes;
}

double accuracy(const Sample& sample) {
  return mean(sample, [](const Observation& one) { return one.truth == one.predicted ? 1 : 0; });
}

double balanced_accuracy(const Sample& sample) {
  auto classes = count_classes(sample);
  std::erase_if(classes, [](const auto& entry) { return entry.second.actual == 0; });
  return mean(classes, [](const auto& entry) { return entry.second.both / entry.second.actual; });
}

double family_balanced_accuracy(const Sample& sample) {
  std::map<Index, Sample> families;
  for (const Observation& one : sample) families[one.family].push_back(one);
  return mean(families, [](const auto& entry) { return balanced_accuracy(entry.second); });
}

double macro_f1(const Sample& sample) {
  return mean(count_classes(sample), [](const auto& entry) { return entry.second.f1(); });
}

double log_loss(const Sample& sample) {
  return mean(sample, [](const Observation& one) {
    return -std::log(std::max(one.truth_probability, 1e-12));
  });
}

double brier(const Sample& sample) {
  return mean(sample, [](const Observation& one) { return one.squared_error; });
}

// Expected calibration error (ECE) of the top probability, in ten equal-width bins.
double calibration_error(const Sample& sample) {
  double sum = 0;
  for (const auto& [probability, accuracy, count] : reliability(sample)) {
    sum += std::abs(probability - accuracy) * static_cast<double>(count);
  }
  return sum / static_cast<double>(sample.size());
}

// How often a true yes has the higher P(yes) than a true no.
double auroc(const Sample& sample) {
  const std::vector<double> ranks = ranks_of(column(sample, &Observation::value));
  double yes = 0;
  double wins = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (sample[i].truth == 0) wins += ranks[i] - ++yes;
  }
  return wins / (yes * (static_cast<double>(sample.size()) - yes));
}

double brier_of_yes(const Sample& sample) {
  return brier(sample) / 2;
}

double f1_of_yes(const Sample& sample) {
  return count_classes(sample)[0].f1();
}

double level_correlation(const Sample& sample) {
  return spearman(column(sample, &Observation::value), column(sample, &Observation::truth));
}

struct Formula {
  std::string_view name;
  double (*of)(const Sample&);
};

std::vector<Formula> formulas_for(const Sample& sample, Outcomes outcomes) {
  const bool yes_or_no = outcomes == Outcomes::yes_or_no;
  const bool families = std::ranges::any_of(
      sample, [&](const Observation& one) { return one.family != sample.front().family; });
  std::vector<Formula> formulas = {
      {"accuracy", accuracy},
      {"balanced_accuracy", balanced_accuracy},
      {"family_balanced_accuracy", families ? family_balanced_accuracy : nullptr},
      {"macro_f1", macro_f1},
      {"log_loss", log_loss},
      {"brier", yes_or_no ? brier_of_yes : brier},
      {"calibration_error", calibration_error},
      {"f1", yes_or_no ? f1_of_yes : nullptr},
      {"auroc", yes_or_no ? auroc : nullptr},
      {"spearman", outcomes == Outcomes::levels ? level_correlation : nullptr},
  };
  std::erase_if(formulas, [](const Formula& formula) { return formula.of == nullptr; });
  return formulas;
}

}  // namespace

std::vector<ReliabilityBin> reliability(const Sample& observations) {
  std::vector<ReliabilityBin> bins(10);
  for (const Observation& one : observations) {
    ReliabilityBin& bin = bins[std::min(9, static_cast<int>(10 * one.top_probability))];
    bin.probability += one.top_probability;
    bin.accuracy += one.truth == one.predicted ? 1 : 0;
    ++bin.count;
  }
  std::erase_if(bins, [](const ReliabilityBin& bin) { return bin.count == 0; });
  for (ReliabilityBin& bin : bins) {
    bin.probability /= static_cast<double>(bin.count);
    bin.accuracy /= static_cast<double>(bin.count);
  }
  return bins;
}

std::vector<RiskPoint> risk_coverage(Sample observations) {
  constexpr double kPoints = 50;
  std::ranges::sort(observations, std::greater(), &Observation::top_probability);
  std::vector<RiskPoint> points;
  const auto all = static_cast<double>(observations.size());
  double covered = 0;
  double errors = 0;
  for (auto one = observations.begin(); one != observations.end(); ++one) {
    ++covered;
    errors += one->truth != one->predicted ? 1 : 0;
    const bool tied = covered < all && one[1].top_probability == one->top_probability;
    if (!tied && covered * kPoints >= all * static_cast<double>(points.size() + 1)) {
      points.push_back({one->top_probability, covered / all, errors / covered});
    }
  }
  return points;
}

std::vector<Metric> measure(const Sample& observations, Outcomes outcomes) {
  const std::vector<Formula> formulas = formulas_for(observations, outcomes);
  std::map<Index, Sample> by_group;
  for (const Observation& one : observations) by_group[one.group].push_back(one);
  std::vector<const Sample*> groups;
  groups.reserve(by_group.size());
  for (const auto& [group, members] : by_group) groups.push_back(&members);

  // Large samples have narrow intervals, for which fewer bootstrap resamples are enough.
  const Index draws = std::clamp<Index>(5'000'000 / std::ssize(observations), 100, 1000);
  std::mt19937 random(217);
  std::vector<std::vector<double>> drawn(formulas.size());
  for (Index draw = 0; draw < draws; ++draw) {
    Sample sample;
    for (std::size_t i = 0; i < groups.size(); ++i) {
      std::ranges::copy(*groups[random() % groups.size()], std::back_inserter(sample));
    }
    for (std::size_t f = 0; f < formulas.size(); ++f) {
      if (const double value = formulas[f].of(sample); !std::isnan(value)) {
        drawn[f].push_back(value);
      }
    }
  }
  std::vector<Metric> metrics;
  for (std::size_t f = 0; f < formulas.size(); ++f) {
    metrics.push_back({formulas[f].name, formulas[f].of(observations), quantile(drawn[f], 0.025),
                       quantile(drawn[f], 0.975)});
  }
  return metrics;
}

}  // namespace sayso
