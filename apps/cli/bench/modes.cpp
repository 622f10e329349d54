
#include <cmath>
#include <format>
#include <map>

#include "cli/bench/bench.h"
#include "frontend/terminal.h"
#include "request/labels.h"
#include "wire/systemone.h"

namespace sayso::cli {
namespace {

using Picks = std::vector<std::vector<Index>>;  // by question

struct Lane {
  std::string_view name;
  std::vector<double> times = {};
  Index valid = 0;
  Index agreeing = 0;  // answers that match the shared-prefix mode
  Index right = 0;
  Json samples = Json::array();
};

Index count_equal(const Picks& a, const Picks& b) {
  Index count = 0;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) count += a[i] == b[i] ? 1 : 0;
  return count;
}

double largest_gap(const Reply& a, const Reply& b) {
  double gap = 0;
  for (std::size_t q = 0; q < a.answers.size(); ++q) {
    for (std::size_t i = 0; i < a.answers[q].probabilities.size(); ++i) {
      gap = std::max(gap, std::abs(a.answers[q].probabilities[i] - b.answers[q].probabilities[i]));
    }
  }
  return gap;
}

}  // namespace

Report compare_modes(Engine& engine, Request request, const Json& expected, Index repeats) {
  const Picks truth = read_expected(Field(expected).tagged("expected_labels"), request.questions);
  const Index labelled =
      std::ranges::count_if(truth, [](const auto& picks) { return !picks.empty(); });
  const Index questions = std::ssize(request.questions);
  const std::string state = request.state;
  Lane lanes[] = {{"shared"}, {"independent"}, {"generated"}};
  double gap = 0;

  for (Index run = 0; run <= repeats; ++run) {  // the first warms up and is not counted
    request.state = fresh_state(state, run);
    Reply replies[2];
    Picks picks[3];
    Json samples[3];
    for (Index step = 0; step < 3; ++step) {
      const Index lane = run % 2 == 0 ? step : 2 - step;
      samples[lane]["ms"] = milliseconds_of([&] {
        if (lane == 2) {
          const WrittenAnswers written = engine.write_answers(request);
          picks[lane] = written.picks;
          samples[lane] = {{"text", written.generation.text},
                           {"error", written.error},
                           {"output_tokens", written.generation.output_tokens}};
          return;
        }
        request.mode = lane == 0 ? Mode::shared : Mode::independent;
        replies[lane] = engine.decide(request);
        for (Index q = 0; q < questions; ++q) {
          picks[lane].push_back(picks_of(request.questions[q], replies[lane].answers[q]));
        }
        samples[lane] = {{"answers", answers_json(request, replies[lane], {})},
                         {"computed_tokens", replies[lane].computed_tokens}};
      });
    }
    if (run == 0) continue;
    gap = std::max(gap, largest_gap(replies[0], replies[1]));
    for (Index lane = 0; lane < 3; ++lane) {
      lanes[lane].times.push_back(samples[lane]["ms"]);
      lanes[lane].samples.push_back(samples[lane]);
      lanes[lane].valid += picks[lane].empty() ? 0 : 1;
      lanes[lane].agreeing += count_equal(picks[lane], picks[0]);
      lanes[lane].right += count_equal(picks[lane], truth);
    }
  }

  Report report{
      {{"model", engine.info().name}, {"questions", questions}, {"largest_probability_gap", gap}},
      std::format("{:<13}{:>11}{:>17}{:>8}{:>8}{:>10}{:>8}\n", "mode", "median ms", "range",
                  "ratio", "valid", "agrees", "right")};
  for (const Lane& lane : lanes) {
    const double median = quantile(lane.times, 0.5);
    const double ratio = median / quantile(lanes[0].times, 0.5);
    const bool valid = lane.valid == repeats;  // invalid output earns no speed comparison
    report.data["modes"][lane.name] = {
        {"median_ms", median},    {"ratio_to_shared", valid ? Json(ratio) : Json()},
        {"valid", lane.valid},    {"agreeing", lane.agreeing},
        {"right", lane.right},    {"labelled", labelled * repeats},
        {"samples", lane.samples}};
    report.text += std::format(
        "{:<13}{:>11.0f}{:>17}{:>8}{:>8}{:>10}{:>8}\n", lane.name, median,
        std::format("{:.0f}-{:.0f}", quantile(lane.times, 0), quantile(lane.times, 1)),
        valid ? std::format("{:.2f}x", ratio) : "none", std::format("{}/{}", lane.valid, repeats),
        std::format("{}/{}", lane.agreeing, questions * repeats),
        labelled > 0 ? std::format("{}/{}", lane.right, labelled * repeats) : "-");
  }
  report.text +=
      std::format("\nLargest gap between shared and independent probabilities: {}\n", gap);
  return report;
}

}  // namespace sayso::cli
