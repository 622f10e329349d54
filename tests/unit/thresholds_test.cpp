#include "fit/training/thresholds.h"

#include <gtest/gtest.h>

#include <random>

namespace sayso {
namespace {

// Confidence is uniform, and an answer is wrong with a chance of floor + slope * (1 - confidence).
struct World {
  double floor;
  double slope;

  std::vector<Outcome> draw(Index count, std::mt19937& random) const {
    std::uniform_real_distribution<double> uniform;
    std::vector<Outcome> outcomes(count);
    for (Outcome& one : outcomes) {
      one.confidence = uniform(random);
      one.wrong = uniform(random) < floor + slope * (1 - one.confidence);
    }
    return outcomes;
  }
  [[nodiscard]] double error_above(double threshold) const {
    return floor + slope * (1 - threshold) / 2;
  }
};

TEST(Thresholds, ThePromiseIsBrokenAtMostOneTimeInTwenty) {
  constexpr int kTrials = 2000;
  std::mt19937 random(1);
  // The first is the hardest: every threshold is only just unsafe.
  for (const World world : {World{0.0501, 0}, {0.04, 0.1}, {0, 0.3}, {0.02, 0.07}}) {
    for (const Index rows : {100, 1000}) {
      int broken = 0;
      for (int trial = 0; trial < kTrials; ++trial) {
        const Certificate found = certify(world.draw(rows, random), world.draw(rows, random), 0.05);
        broken += found.threshold && world.error_above(*found.threshold) > 0.05 ? 1 : 0;
      }
      EXPECT_LE(broken, kTrials / 20) << world.floor << " " << world.slope << " " << rows;
    }
  }
}

TEST(Thresholds, EnoughRowsFindMostOfWhatIsSafe) {
  std::mt19937 random(2);
  const World world{0, 0.2};  // half of the rows are safe, and 2,000 can show it of 37% at most
  Index covered = 0;
  for (int trial = 0; trial < 100; ++trial) {
    covered += certify(world.draw(4000, random), world.draw(2000, random), 0.05).covered;
  }
  EXPECT_GT(covered, 100 * 2000 * 0.3);
}

TEST(Thresholds, ARareClassIsNotLostWithinTheBound) {
  std::mt19937 random(3);
  // One row in fifty is of the rare class, and each of those is answered wrongly.
  const auto draw = [&](double most_confidence_when_wrong) {
    std::vector<Outcome> outcomes = World{0, 0}.draw(2000, random);
    for (std::size_t i = 0; i < outcomes.size(); i += 50)
      outcomes[i] = {outcomes[i].confidence * most_confidence_when_wrong, true, 1};
    return outcomes;
  };
  for (int trial = 0; trial < 20; ++trial) {
    EXPECT_GT(certify(draw(1), draw(1), 0.05).threshold.value_or(1), 0.9);
    const Certificate found = certify(draw(0.3), draw(0.3), 0.05);
    EXPECT_GT(found.covered, 1200);
    EXPECT_EQ(found.errors, 0);
  }
}

TEST(Thresholds, TheFewestRowsJustSuffice) {
  const Index fewest = fewest_rows_to_certify(0.05);
  EXPECT_EQ(fewest, 59);
  const std::vector<Outcome> flawless(fewest, {0.9, false});
  EXPECT_EQ(certify(flawless, flawless, 0.05).covered, fewest);
  EXPECT_FALSE(certify(flawless, {flawless.begin() + 1, flawless.end()}, 0.05).threshold);
}

}  // namespace
}  // namespace sayso
