#include <fcntl.h>

#include <chrono>
#include <deque>

#include "base/fail.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/eval_table.h"
#include "cli/model_options.h"
#include "cli/request_source.h"
#include "cli/terminal.h"
#include "decision/systemone.h"
#include "decision/workflow.h"
#include "learn/evaluation.h"

namespace sayso::cli {
namespace {

constexpr std::size_t kRowsInFlight = 32;  // enough to fill passes with short rows

class Eval final : public Command {
 public:
  Eval() : Command("eval", "Measure accuracy and calibration on labelled rows") {
    options.positional("rows", "FILE", rows_path_,
                       "Labelled rows as JSON Lines, or - for standard input");
    options.text("workflow", "FILE", workflow_path_, "The questions, unless each row has its own");
    options.integer("limit", limit_, 1, 1 << 30, "Take only the first rows");
    options.group("Output");
    options.flag("json", json_, "Print the report as JSON");
    options.text("predictions", "FILE", predictions_path_,
                 "Save each row's answers in a new file, as JSON Lines");
    model_.declare(options);
  }

  int run() override {
    read_inputs();
    if (std::filesystem::exists(predictions_path_)) {
      fail(ErrorCode::invalid, "{} exists, and is never overwritten", predictions_path_);
    }
    const std::unique_ptr<Engine> engine = model_.load();
    check_rows(*engine);
    const Json report = evaluate(*engine);
    print(json_ ? to_text(report) + "\n" : draw_evaluation(report));
    return 0;
  }

 private:
  void read_inputs() {
    if (rows_path_.empty()) fail(ErrorCode::invalid, "name the file of labelled rows (see --help)");
    if (!workflow_path_.empty()) {
      workflow_ = read_workflow_file(Field(read_json_argument(workflow_path_)));
    }
    const std::string text = read_text_argument(rows_path_);
    try {
      rows_ = parse_labelled_rows(text, workflow_);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", rows_path_, error.what());
    }
    rows_.resize(std::min(rows_.size(), limit_));
  }

  // So that a long run does not fail near its end.
  void check_rows(const Engine& engine) const {
    const EngineInfo& info = engine.info();
    for (const LabelledRow& row : rows_) {
      try {
        const Index longest = engine.dry_run(row.request(workflow_)).longest_prompt;
        if (longest > info.max_context) {
          throw TooManyTokens("the prompt", longest, info.max_context, info.context_limited_by);
        }
      } catch (const Error& error) {
        fail(error.code(), "{}: line {}: {}", rows_path_, row.line, error.what());
      }
    }
  }

  Json evaluate(Engine& engine) const {
    std::optional<File> predictions;
    if (!predictions_path_.empty()) {
      predictions.emplace(predictions_path_, O_WRONLY | O_CREAT | O_EXCL);
    }
    Progress progress("eval", "rows");
    progress.update(0, 0);
    Evaluation evaluation;
    std::deque<std::future<Reply>> in_flight;
    double decisions = 0;
    double computed = 0;
    const auto rows = static_cast<double>(rows_.size());
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t done = 0; done < rows_.size(); ++done) {
      // The first row goes alone, and leaves the priors for the rest.
      while (in_flight.size() < (done == 0 ? 1 : kRowsInFlight) &&
             done + in_flight.size() < rows_.size()) {
        in_flight.push_back(engine.start(rows_[done + in_flight.size()].request(workflow_)));
      }
      const Reply reply = in_flight.front().get();
      in_flight.pop_front();
      const Request request = rows_[done].request(workflow_);
      evaluation.add(rows_[done], request, reply);
      for (const Question& question : request.questions) {
        decisions += question.type == QuestionType::independent
                         ? static_cast<double>(question.options.size())
                         : 1;
      }
      computed += static_cast<double>(reply.computed_tokens);
      if (predictions) {
        predictions->write(to_text({{"id", rows_[done].id},
                                    {"answers", answers_json(request, reply, model_.confidence)}}) +
                           "\n");
      }
      progress.update(static_cast<Index>(done + 1), static_cast<double>(done + 1) / rows);
    }
    const double seconds =
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    Json report = {{"model", engine.info().name},
                   {"rows", rows_.size()},
                   {"seconds", seconds},
                   {"decisions_per_second", decisions / seconds},
                   {"computed_tokens_per_row", computed / rows}};
    report.update(evaluation.report());
    return report;
  }

  std::string rows_path_;
  std::string workflow_path_;
  std::string predictions_path_;
  std::size_t limit_ = SIZE_MAX;
  bool json_ = false;
  ModelOptions model_;
  Request workflow_;
  std::vector<LabelledRow> rows_;
};

}  // namespace

std::unique_ptr<Command> make_eval() {
  return std::make_unique<Eval>();
}

}  // namespace sayso::cli
