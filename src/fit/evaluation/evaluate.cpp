#include "fit/evaluation/evaluate.h"

#include <deque>

#include "base/system.h"
#include "fit/evaluation/evaluation.h"

namespace sayso {

void check_fits(const Engine& engine, const Request& request) {
  const EngineInfo& info = engine.info();
  if (const Index longest = engine.dry_run(request).longest_prompt; longest > info.max_context) {
    throw TooManyTokens("the prompt", longest, info.max_context, info.context_limited_by);
  }
}

Json evaluate(Engine& engine, const Request& workflow, std::span<const LabelledRow> rows,
              const RowObserver& observe, const std::stop_token& stop) {
  constexpr std::size_t kRowsInFlight = 32;  // enough to fill batches with short rows
  for (const LabelledRow& row : rows)        // so that a long run does not fail near its end
    at_place(row.place, [&] { check_fits(engine, row.request(workflow)); });

  Evaluation evaluation;
  std::deque<std::future<Reply>> in_flight;
  double decisions = 0;
  double computed = 0;
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t done = 0; done < rows.size(); ++done) {
    // The first row runs alone, so that the rest find the priors cached.
    while (in_flight.size() < (done == 0 ? 1 : kRowsInFlight) &&
           done + in_flight.size() < rows.size())
      in_flight.push_back(engine.start(rows[done + in_flight.size()].request(workflow), stop));
    const Reply reply = in_flight.front().get();
    in_flight.pop_front();
    const Request request = rows[done].request(workflow);
    evaluation.add(rows[done], request, reply);
    for (const Question& question : request.questions)
      decisions += question.type == QuestionType::independent
                       ? static_cast<double>(question.options.size())
                       : 1;
    computed += static_cast<double>(reply.computed_tokens);
    if (observe) observe(static_cast<Index>(done), request, reply);
  }
  const double seconds = milliseconds_since(start) / 1000;
  Json report = {{"model", engine.info().name},
                 {"rows", rows.size()},
                 {"seconds", seconds},
                 {"decisions_per_second", decisions / seconds},
                 {"computed_tokens_per_row", computed / static_cast<double>(rows.size())}};
  report.update(evaluation.report());
  return report;
}

}  // namespace sayso
