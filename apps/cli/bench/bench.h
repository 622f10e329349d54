#pragma once

#include <chrono>

#include "base/json.h"
#include "base/system.h"
#include "fit/evaluation/statistics.h"
#include "sayso/engine.h"

namespace sayso::cli {

// What a benchmark found: raw samples for programs, a table for people.
struct Report {
  Json data;
  std::string text;
  bool passed = true;
};

// Times trees of random tokens in the shapes of common work. `only` names some of them.
Report time_workloads(Engine& engine, const std::vector<std::string>& only, Index repeats,
                      std::uint32_t seed);

// Times one request shared, question by question, and written out as JSON.
Report compare_modes(Engine& engine, Request request, const Json& expected, Index repeats);

struct EndpointOptions {
  std::vector<std::string> endpoints;  // URL, or NAME=URL
  std::string api_key;
  std::vector<Index> concurrency;
  Index requests = 20;  // timed, for each endpoint and concurrency
  Index background_words = 0;
  std::optional<double> max_p95_ms;
  std::optional<double> min_requests_per_second;
  std::optional<double> min_accuracy;
};

// Times any /v1/systemone servers on the same requests, each with a state that they have not seen.
Report time_endpoints(const EndpointOptions& options, const Request& request, const Json& expected);

// The state behind a number of its own, so that no cache has seen it.
std::string fresh_state(const std::string& state, Index number);

template <class Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return milliseconds_since(start);
}

}  // namespace sayso::cli
