
#include <cmath>
#include <format>
#include <random>

#include "backend/cpu/cpu_backend.h"
#include "base/fail.h"
#include "base/join.h"
#include "cli/bench/bench.h"

namespace sayso::cli {
namespace {

// A cached prefix, then an uncached shared trunk, then its branches. All lengths are in tokens.
struct Workload {
  std::string_view name;
  Index cached;
  Index trunk;
  Index branches;
  Index branch;
};

constexpr Workload kWorkloads[] = {
    {"one-question", 80, 0, 1, 40}, {"long-list", 720, 0, 1, 24},  {"28-questions", 0, 300, 28, 30},
    {"32-rows", 720, 0, 32, 24},    {"prefill-256", 0, 0, 1, 256}, {"prefill-2048", 0, 0, 1, 2048},
};

Json time_workload(Engine& engine, const Workload& work, Index repeats, std::mt19937& random) {
  const auto extended = [&](std::vector<Token> tokens, Index count) {
    for (Index i = 0; i < count; ++i) {
      tokens.push_back(static_cast<Token>(random() % engine.info().vocabulary));
    }
    return tokens;
  };
  const std::vector<Token> prefix =
      extended({engine.info().first_token}, std::max<Index>(0, work.cached - 1));
  Json samples = Json::array();
  for (Index run = 0; run <= repeats; ++run) {  // the first fills the cache and is not counted
    const std::vector<Token> trunk = extended(prefix, work.trunk);
    std::vector<std::vector<Token>> prompts;
    for (Index i = 0; i < work.branches; ++i) prompts.push_back(extended(trunk, work.branch));
    std::vector<std::vector<float>> logits;
    const double ms = milliseconds_of([&] {
      logits = engine.read(prompts, {0, 1}, work.cached > 0 ? Mode::shared : Mode::independent);
    });
    samples.push_back(
        {{"ms", ms}, {"warm_up", run == 0}, {"first_logit", logits[0][0]}, {"prompts", prompts}});
  }
  return samples;
}

}  // namespace

Report time_workloads(Engine& engine, const std::vector<std::string>& only, Index repeats,
                      std::uint32_t seed) {
  std::vector<std::string_view> names;
  for (const Workload& work : kWorkloads) names.push_back(work.name);
  for (const std::string& name : only) {
    if (std::ranges::count(names, name) == 0) {
      fail(ErrorCode::invalid, "--work {} is not one of {}", name, join(names, ", "));
    }
  }
  const EngineInfo& info = engine.info();
  const bool on_cpu = info.gpu.empty();  // a GPU's peak is not measured
  const double peak = on_cpu ? cpu::measure_peak(cpu::select_isa(info.isa), info.threads) : NAN;
  const std::string processor = on_cpu ? std::format("{}, {} threads; int8 peak {:.0f} Gop/s",
                                                     info.isa, info.threads, peak / 1e9)
                                       : info.gpu;
  Report report{{{"model", info.name},
                 {"gpu", info.gpu},
                 {"isa", info.isa},
                 {"threads", info.threads},
                 {"peak_gops", peak / 1e9}},
                std::format("{}, {}\n\n{:<14}{:>7}{:>11}{:>19}{:>10}{:>9}\n", info.name, processor,
                            "work", "fresh", "median ms", "range", "tokens/s", "of peak")};
  std::mt19937 random(seed);
  for (const Workload& work : kWorkloads) {
    const bool fits =
        std::max<Index>(work.cached, 1) + work.trunk + work.branch <= info.max_context;
    if (only.empty() ? !fits : std::ranges::count(only, work.name) == 0) continue;
    const Json samples = time_workload(engine, work, repeats, random);
    std::vector<double> times;
    for (std::size_t run = 1; run < samples.size(); ++run) times.push_back(samples[run]["ms"]);
    const Index fresh = work.trunk + work.branches * work.branch;
    const double rate = static_cast<double>(fresh) / quantile(times, 0.5) * 1000;
    const double share = rate * 2 * static_cast<double>(info.products_per_token) / peak;
    report.data["work"][work.name] = {{"fresh_tokens", fresh},
                                      {"median_ms", quantile(times, 0.5)},
                                      {"tokens_per_second", rate},
                                      {"share_of_peak", share},
                                      {"samples", samples}};
    report.text += std::format("{:<14}{:>7}{:>11.1f}{:>19}{:>10.0f}{:>9}\n", work.name, fresh,
                               quantile(times, 0.5),
                               std::format("{:.1f}-{:.1f}", quantile(times, 0), quantile(times, 1)),
                               rate, on_cpu ? std::format("{:.0f}%", 100 * share) : "");
  }
  return report;
}

}  // namespace sayso::cli
