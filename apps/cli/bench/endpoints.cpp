
#include <atomic>
#include <format>
#include <random>

#include "cli/bench/bench.h"
#include "hub/http.h"
#include "request/labels.h"
#include "wire/systemone.h"

namespace sayso::cli {
namespace {

struct Sample {
  double ms = 0;
  long status = 0;
  std::string error;  // empty for a success
  Index right = 0;
};

// What another server's answer amounts to; see WrittenAnswers::picks.
std::vector<Index> picks_in(const Question& question, const Field& answer) {
  const auto yes_or_no = [](const Field& yes) { return yes.number(0, 1) >= 0.5 ? 0 : 1; };
  if (question.type == QuestionType::noul) return {yes_or_no(answer["noul"])};
  std::vector<Index> picks;
  std::vector<double> probabilities;
  for (std::size_t i = 0; i < question.options.size(); ++i) {
    const Field share =
        answer["probabilities"]
              [question.type == QuestionType::score ? std::to_string(i) : question.options[i].name];
    probabilities.push_back(share.number(0, 1));
    picks.push_back(yes_or_no(share));
  }
  return question.type == QuestionType::independent ? picks
                                                    : std::vector{top_option(probabilities)};
}

class Driver {
 public:
  Driver(const EndpointOptions& options, Request request, const Json& expected)
      : options_(options),
        request_(std::move(request)),
        truth_(read_expected(Field(expected).tagged("expected_labels"), request_.questions)) {
    constexpr std::string_view kFiller[] = {"The",   "archive", "lists",   "routine",
                                            "notes", "from",    "earlier", "weeks."};
    for (Index i = 0; i < options.background_words; ++i) {
      request_.state += std::format("{}{}", i == 0 ? "\n\n" : " ", kFiller[i % 8]);
    }
  }

  [[nodiscard]] Index labelled() const {
    return std::ranges::count_if(truth_, [](const auto& picks) { return !picks.empty(); });
  }

  // Sends `count` requests, whose states are numbered from `first`, from `clients` threads.
  [[nodiscard]] std::vector<Sample> run(const std::string& url, Index clients, Index first,
                                        Index count) const {
    std::vector<Sample> samples(count);
    std::atomic<Index> next = 0;
    std::vector<std::future<void>> threads;
    for (Index i = 0; i < clients; ++i) {
      threads.push_back(std::async(std::launch::async, [&] {
        HttpClient client;
        for (Index n = next++; n < count; n = next++) samples[n] = send(client, url, first + n);
      }));
    }
    for (std::future<void>& thread : threads) thread.get();
    return samples;
  }

 private:
  Sample send(HttpClient& client, const std::string& url, Index number) const {
    const Json body = request_json(request_, fresh_state(request_.state, number));
    const HttpRequest request{url, options_.api_key, to_text(body)};
    HttpReply reply;
    Sample sample{.ms = milliseconds_of([&] { reply = client.send(request); }),
                  .status = reply.status,
                  .error = reply.failure};
    if (!reply.ok()) {
      if (sample.error.empty()) {
        sample.error = std::format("status {}: {:.200}", reply.status, reply.body);
      }
      return sample;
    }
    try {
      const Json json = parse_json(reply.body);
      Index right = 0;
      for (std::size_t q = 0; q < truth_.size(); ++q) {
        const Question& question = request_.questions[q];
        right += picks_in(question, Field(json)["answers"][question.id]) == truth_[q] ? 1 : 0;
      }
      sample.right = right;
    } catch (const Error& error) {
      sample.error = error.what();
    }
    return sample;
  }

  const EndpointOptions& options_;
  Request request_;
  std::vector<std::vector<Index>> truth_;
};

// "NAME=URL" or "URL", where the URL may be just the origin.
std::pair<std::string, std::string> name_and_url(const std::string& endpoint) {
  const std::size_t equals = endpoint.find('=');
  const bool named = equals < endpoint.find("://");
  std::string url = named ? endpoint.substr(equals + 1) : endpoint;
  const std::string name = named ? endpoint.substr(0, equals) : url;
  for (const std::string_view suffix : {"/", "/systemone", "/v1"}) {
    if (url.ends_with(suffix)) url.resize(url.size() - suffix.size());
  }
  return {name, url + "/v1/systemone"};
}

// Latencies are those of successes. A failure counts as wrong answers, and fails the run.
Json summarise(const EndpointOptions& options, const std::vector<Sample>& samples, double total_ms,
               Index labelled) {
  std::vector<double> times;
  Index right = 0;
  Json raw = Json::array();
  for (const Sample& sample : samples) {
    if (sample.error.empty()) times.push_back(sample.ms);
    right += sample.right;
    raw.push_back({{"ms", sample.ms}, {"status", sample.status}, {"error", sample.error}});
  }
  const double rate = static_cast<double>(times.size()) / total_ms * 1000;
  const double accuracy =
      static_cast<double>(right) /
      static_cast<double>(labelled * std::ssize(samples));  // NaN without labels
  const double p95 = quantile(times, 0.95);
  const bool passed = times.size() == samples.size() && p95 <= options.max_p95_ms.value_or(p95) &&
                      rate >= options.min_requests_per_second.value_or(0) &&
                      (!options.min_accuracy || accuracy >= *options.min_accuracy);
  return {{"p50_ms", quantile(times, 0.5)},
          {"p95_ms", p95},
          {"requests_per_second", rate},
          {"accuracy", accuracy},
          {"failures", samples.size() - times.size()},
          {"passed", passed},
          {"samples", raw}};
}

}  // namespace

Report time_endpoints(const EndpointOptions& options, const Request& request,
                      const Json& expected) {
  const Driver driver(options, request, expected);
  Report report{{{"groups", Json::array()}},
                std::format("{:<28}{:>8}{:>10}{:>10}{:>12}{:>10}{:>10}\n", "endpoint", "clients",
                            "p50 ms", "p95 ms", "requests/s", "accuracy", "failures")};
  Index first = std::random_device()() % 900000;  // a server may remember an earlier run
  std::vector<std::string> endpoints = options.endpoints;
  for (const Index clients : options.concurrency) {
    for (const std::string& endpoint : endpoints) {
      const auto [name, url] = name_and_url(endpoint);
      std::vector<Sample> samples = driver.run(url, 1, first, 1);  // to warm up
      const double total_ms = milliseconds_of(
          [&, &url = url] { samples = driver.run(url, clients, first + 1, options.requests); });
      Json group = summarise(options, samples, total_ms, driver.labelled());
      const auto number = [&](const char* key) { return group[key].get<double>(); };
      report.text +=
          std::format("{:<28}{:>8}{:>10.2f}{:>10.2f}{:>12.2f}{:>10}{:>10}{}\n", name, clients,
                      number("p50_ms"), number("p95_ms"), number("requests_per_second"),
                      driver.labelled() > 0 ? std::format("{:.3f}", number("accuracy")) : "-",
                      number("failures"), group["passed"] ? "" : "  FAILED");
      const auto failure =
          std::ranges::find_if(samples, [](const Sample& sample) { return !sample.error.empty(); });
      if (failure != samples.end()) {
        report.text += std::format("  first failure: {}\n", failure->error);
      }
      report.passed &= group["passed"].get<bool>();
      group.update({{"endpoint", name}, {"clients", clients}});
      report.data["groups"].push_back(std::move(group));
    }
    first += options.requests + 1;
    std::ranges::reverse(endpoints);  // so that none is always first
  }
  return report;
}

}  // namespace sayso::cli
