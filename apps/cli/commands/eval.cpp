#include <fcntl.h>

#include "base/fail.h"
#include "base/files.h"
#include "cli/commands/commands.h"
#include "cli/input/row_source.h"
#include "cli/output/eval_table.h"
#include "fit/evaluation/evaluate.h"
#include "fit/evaluation/report.h"
#include "frontend/model_options.h"
#include "frontend/terminal.h"
#include "wire/systemone.h"

namespace sayso::cli {
namespace {

class Eval final : public Command {
 public:
  Eval() : Command("eval", "Measure accuracy and calibration on labelled rows") {
    source_.declare(options, "Files of labelled rows: JSON Lines, CSV or XLSX", true);
    options.integer("limit", limit_, 1, 1 << 30, "Take only the first rows");
    options.group("Output");
    options.flag("json", json_, "Print the report as JSON");
    options.text("predictions", "FILE", predictions_path_,
                 "Save each row's answers in a new file, as JSON Lines");
    options.text("report", "FILE", report_path_,
                 "Save a new page of reliability and risk-coverage plots");
    options.flag("overwrite", overwrite_, "Replace those files if they exist");
    model_.declare(options);
  }

  int run() override {
    source_.read_questions(model_.profile().get());
    rows_ = source_.read_labelled();
    rows_.resize(std::min(rows_.size(), limit_));
    for (const std::string& path : {predictions_path_, report_path_}) {
      protect(source_.files(), path);
      protect(model_.files(), path);
    }
    check_outputs(predictions_path_, report_path_, overwrite_);
    for (std::size_t i = 0; i < source_.workflow.questions.size(); ++i) {
      const auto labelled = [&](const LabelledRow& row) {
        return !row.has_own_questions() && !row.expected[i].empty();
      };
      if (std::ranges::none_of(rows_, labelled))
        notify("no row has a label for " + source_.workflow.questions[i].id);
    }
    const bool own_questions = std::ranges::any_of(rows_, &LabelledRow::has_own_questions);
    const std::unique_ptr<Engine> engine = model_.load(own_questions ? nullptr : &source_.workflow);
    const Json report = answer_rows(*engine);
    if (!report_path_.empty()) save_text(report_path_, evaluation_page(report));
    print(json_ ? to_text(report) + "\n" : draw_evaluation(report));
    return 0;
  }

 private:
  Json answer_rows(Engine& engine) const {
    std::optional<File> predictions;
    if (!predictions_path_.empty()) {
      predictions.emplace(predictions_path_, O_WRONLY | O_CREAT | O_TRUNC);
    }
    Progress progress("eval", "rows");
    progress.update(0, 0);
    return evaluate(
        engine, source_.workflow, rows_,
        [&](Index row, const Request& request, const Reply& reply) {
          if (predictions) {
            predictions->write(
                to_text({{"id", rows_[row].id},
                         {"answers", answers_json(request, reply, model_.confidence)}}) +
                "\n");
          }
          progress.update(row + 1,
                          static_cast<double>(row + 1) / static_cast<double>(rows_.size()));
        });
  }

  RowSource source_;
  std::string report_path_;
  std::string predictions_path_;
  std::size_t limit_ = SIZE_MAX;
  bool json_ = false;
  bool overwrite_ = false;
  ModelOptions model_;
  std::vector<LabelledRow> rows_;
};

}  // namespace

std::unique_ptr<Command> make_eval() {
  return std::make_unique<Eval>();
}

}  // namespace sayso::cli
