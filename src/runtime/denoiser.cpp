#include "runtime/denoiser.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/parallel.h"

namespace sayso {
namespace {

// DiffusionGemma's published sampler.
constexpr int kMostSteps = 48;
constexpr float kFirstTemperature = 0.8F;
constexpr float kLastTemperature = 0.4F;
constexpr double kEntropyBound = 0.1;  // on the kept tokens' summed entropy, less the largest
constexpr double kSettledEntropy = 0.005;

struct Verdict {
  Token likeliest;
  Token drawn;
  double entropy;
};

// Softmaxes a row's logits in place, and samples from them with `draw`, which is from 0 to 1.
Verdict judge(std::vector<float>& row, float temperature, double draw) {
  const auto best = std::ranges::max_element(row);
  Verdict verdict{static_cast<Token>(best - row.begin()), static_cast<Token>(best - row.begin()),
                  0};
  const float top = *best;
  double total = 0;
  for (float& value : row) {
    const float score = (value - top) / temperature;
    total += value = std::exp(score);
    verdict.entropy -= value * score;
  }
  verdict.entropy = verdict.entropy / total + std::log(total);
  for (Token token = 0; token < std::ssize(row); ++token) {
    row[token] /= static_cast<float>(total);
    if (draw >= 0 && (draw -= row[token]) < 0) verdict.drawn = token;
  }
  return verdict;
}

}  // namespace

Token noise_token(std::mt19937& random, Index vocabulary) {
  return static_cast<Token>(std::uint64_t{random()} * vocabulary >> 32);
}

std::vector<Token> denoise(Runner& runner, std::span<const Token> tokens,
                           const std::shared_ptr<const PromptMedia>& media, std::mt19937& random,
                           const std::stop_token& stop) {
  const EngineInfo& info = runner.info();
  const Index width =
      std::clamp<Index>(info.max_context - std::ssize(tokens), 1, runner.shape().canvas);
  std::vector<Token> canvas(width);
  const auto draw_noise = [&] {
    std::ranges::generate(canvas, [&] { return noise_token(random, info.vocabulary); });
  };
  draw_noise();
  std::vector<Token> likeliest;
  std::vector<std::vector<float>> beliefs;
  for (int step = kMostSteps; step > 0; --step) {
    auto plan = std::make_shared<Plan>(media);
    const Plan::NodeId start =
        plan->add_canvas(plan->extend(Plan::kRoot, tokens), canvas, std::exchange(beliefs, {}));
    for (Plan::NodeId row = 0; row < width; ++row)
      plan->read(start + row, {}, Plan::Scope::every_logit);
    std::vector<double> draws;
    for (Reading& reading : runner.submit(plan, stop).get().readings) {
      check_logit(reading.log_total);
      beliefs.push_back(std::move(reading.every_logit));
      draws.push_back(std::ldexp(random(), -32));
    }
    const float temperature =
        std::lerp(kLastTemperature, kFirstTemperature, static_cast<float>(step) / kMostSteps);
    std::vector<Verdict> verdicts(width);
    for_each_item(info.threads, width, [&](Index row, int /*thread*/) {
      verdicts[row] = judge(beliefs[row], temperature, draws[row]);
    });

    std::vector<Index> surest(width);
    std::iota(surest.begin(), surest.end(), 0);
    std::ranges::stable_sort(surest, {}, [&](Index row) { return verdicts[row].entropy; });
    const std::vector<Token> before = std::exchange(likeliest, std::vector<Token>(width));
    draw_noise();
    double entropy = 0;
    for (const Index row : surest) {
      if (entropy <= kEntropyBound) canvas[row] = verdicts[row].drawn;
      likeliest[row] = verdicts[row].likeliest;
      entropy += verdicts[row].entropy;
    }
    if (likeliest == before && entropy < kSettledEntropy * static_cast<double>(width)) break;
  }
  return likeliest;
}

}  // namespace sayso
