#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace sayso::server {
using prometheus::MetricType;

struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& requests = prometheus::BuildCounter()
                                                          .Name("sayso_requests_total")
                                                          .Help("Requests by route and status")
                                                          .Register(registry);
  prometheus::Family<prometheus::Histogram>& latency =
      prometheus::BuildHistogram()
          .Name("sayso_request_duration_seconds")
          .Help("From a request's head to its reply")
          .Register(registry);
  prometheus::Family<prometheus::Counter>& reloads = prometheus::BuildCounter()
                                                         .Name("sayso_reloads_total")
                                                         .Help("Reloads of the model by result")
                                                         .Register(registry);
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}

Metrics::~Metrics() = default;

void Metrics::count_request(const std::string& route, int status, double seconds) {
  static const prometheus::Histogram::BucketBoundaries buckets = {
      0.001, 0.005, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60};
  families_->requests.Add({{"route", route}, {"status", std::to_string(status)}}).Increment();
  families_->latency.Add({{"route", route}}, buckets).Observe(seconds);
}

void Metrics::count_reload(bool succeeded) {
  families_->reloads.Add({{"result", succeeded ? "succeeded" : "failed"}}).Increment();
}

std::string Metrics::render(const Engine& engine, std::ptrdiff_t admitted) const {
  std::vector<prometheus::MetricFamily> all = families_->registry.Collect();
  const auto add = [&](MetricType type, const char* name, const char* help, std::ptrdiff_t value) {
    prometheus::ClientMetric metric;
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    all.push_back({name, help, type, {metric}});
  };
  const EngineLoad load = engine.load();
  add(MetricType::Gauge, "sayso_queue_requests", "Requests admitted and not yet answered",
      admitted);
  add(MetricType::Gauge, "sayso_jobs_waiting", "Jobs that wait for room in the memory budget",
      load.waiting);
  add(MetricType::Gauge, "sayso_jobs_running", "Jobs that share the passes", load.running);
  add(MetricType::Gauge, "sayso_cache_tokens", "Tokens in the prefix cache", load.tokens_held);
  add(MetricType::Gauge, "sayso_cache_capacity_tokens", "Tokens that the memory budget holds",
      engine.info().cache_tokens);
  add(MetricType::Counter, "sayso_passes_total", "Forward passes", load.passes);
  add(MetricType::Counter, "sayso_tokens_computed_total", "Tokens that went through the model",
      load.tokens_computed);
  add(MetricType::Counter, "sayso_tokens_cached_total", "Tokens that the prefix cache supplied",
      load.tokens_cached);
  return prometheus::TextSerializer().Serialize(all);
}

}  // namespace sayso::server
