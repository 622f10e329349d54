#include "cli/bench/bench.h"

#include <fcntl.h>

#include <cmath>
#include <sstream>

#include "base/fail.h"
#include "base/files.h"
#include "cli/commands/commands.h"
#include "cli/input/request_source.h"
#include "frontend/media_options.h"
#include "frontend/model_options.h"
#include "frontend/terminal.h"
#include "request/settings.h"
#include "wire/systemone.h"

namespace sayso::cli {
namespace {

// For a server when no request is given: a short ticket with plain answers.
constexpr std::string_view kTicket = R"({
  "model": "jev-latest",
  "state": "I was charged twice for my subscription this month. Please refund one of the payments.",
  "questions": {
    "team": {"type": "choice", "instructions": "Which team should handle this?",
             "criteria": {"billing": null, "sales": null, "technical support": null}},
    "refund": {"type": "noul", "instructions": "Does the customer ask for a refund?"}},
  "expected_labels": {"team": "billing", "refund": true}})";

class Bench final : public Command {
 public:
  Bench()
      : Command("bench",
                "Time this engine, one request in several modes, or any compatible server") {
    options.group("This engine on random tokens");
    options.list("work", "NAME", work_, "Time only this row of the table; repeat it");
    options.integer("repeats", repeats_, 1, 10000, "Timed runs of each row or mode (5)");
    options.integer("seed", seed_, 0, 0xFFFFFFFF, "For the random tokens (1)");
    source_.declare(options);
    options.group("Servers");
    options.list("endpoint", "[NAME=]URL", servers_.endpoints,
                 "Time this server, with the request if one is given; repeat it");
    options.text("endpoint-key", "KEY", servers_.api_key, "The API key to send to every endpoint");
    options.text("concurrency", "N,...", concurrency_, "Numbers of clients (1)");
    options.integer("requests", servers_.requests, 1, 1000000,
                    "Timed requests for each (20, or one a client)");
    options.integer("background-words", servers_.background_words, 0, 1000000,
                    "Filler to add to the state");
    options.number("max-p95-ms", servers_.max_p95_ms, 0, 1e9, "Fail above this latency");
    options.number("min-requests-per-second", servers_.min_requests_per_second, 0, 1e9,
                   "Fail below this rate");
    options.number("min-accuracy", servers_.min_accuracy, 0, 1,
                   "Fail below this share of expected labels");
    options.group("Output");
    options.flag("json", json_, "Print the raw samples in place of the table");
    options.text("output", "FILE", output_, "Also save them, in a new file");
    media_.declare(options);
    model_.declare(options);
    model_.declare_towers(options);
  }

  int run() override {
    if (std::filesystem::exists(output_)) {
      fail(ErrorCode::invalid, "{} exists, and results are never overwritten", output_);
    }
    Report report = measure();
    report.data["version"] = SAYSO_VERSION;
    const std::string data = to_text(report.data) + "\n";
    print(json_ ? data : printable(report.text));
    if (!output_.empty()) File(output_, O_WRONLY | O_CREAT | O_EXCL).write(data);
    return report.passed ? 0 : 1;
  }

 private:
  Report measure() {
    if (!servers_.endpoints.empty()) return measure_servers();
    if (servers_.max_p95_ms || servers_.min_requests_per_second || servers_.min_accuracy) {
      fail(ErrorCode::invalid, "the limits to pass or fail need an --endpoint");
    }
    Request request = source_.given() ? source_.read() : Request();
    model_.engine.towers = may_need_senses(source_.attachments());
    const std::unique_ptr<Engine> engine = model_.load();
    if (!source_.given()) return time_workloads(*engine, work_, repeats_, seed_);
    media_.read(source_.attachments(), engine->info()).add_to(request);
    return compare_modes(*engine, request, source_.expected(), repeats_);
  }

  Report measure_servers() {
    std::istringstream counts(concurrency_ + ",");
    for (std::string count; std::getline(counts, count, ',');) {
      servers_.concurrency.push_back(parse_integer(count, 1, 1024));
      servers_.requests =
          std::max(servers_.requests, servers_.concurrency.back());  // one for each client
    }
    const Json ticket = parse_json(kTicket);
    Request request = source_.given() ? source_.read() : read_request(Field(ticket));
    if (!source_.attachments().empty())
      fail(ErrorCode::invalid, "attachments are not sent to an --endpoint");
    request.settings = merged(request.settings, model_.engine.settings);
    return time_endpoints(servers_, request,
                          source_.given() ? source_.expected() : ticket["expected_labels"]);
  }

  RequestSource source_;
  MediaSource media_ = MediaSource::for_one_request();
  ModelOptions model_;
  EndpointOptions servers_;
  std::vector<std::string> work_;
  std::string concurrency_ = "1";
  Index repeats_ = 5;
  std::uint32_t seed_ = 1;
  bool json_ = false;
  std::string output_;
};

}  // namespace

std::string fresh_state(const std::string& state, Index number) {
  std::string digits = std::format("{:07}", number);
  std::ranges::reverse(digits);  // the first digit changes every time
  return std::format("#{}\n{}", digits, state);
}

std::unique_ptr<Command> make_bench() {
  return std::make_unique<Bench>();
}

}  // namespace sayso::cli
