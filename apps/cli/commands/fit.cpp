#include "fit/fit.h"

#include <cmath>

#include "base/fail.h"
#include "cli/commands/commands.h"
#include "cli/input/row_source.h"
#include "fit/evaluation/report.h"
#include "frontend/model_options.h"
#include "frontend/terminal.h"

namespace sayso::cli {
namespace {

std::string draw_metrics(const Json* before, const Json& after) {
  const auto rows = [](const Json* report) {
    return report != nullptr ? std::format("({})", report->at("n").get<Index>()) : "";
  };
  std::string out = std::format("  {:<20}{:<16}after {}\n", "",
                                before != nullptr ? "before " + rows(before) : "", rows(&after));
  for (const char* name : {"accuracy", "f1", "spearman", "log_loss", "calibration_error"}) {
    if (!after["metrics"].contains(name)) continue;
    const auto value = [&](const Json* report) -> std::string {
      if (report == nullptr) return "";
      const double number = report->at("metrics")[name]["value"];
      return std::isnan(number) ? "not defined" : std::format("{:.3f}", number);
    };
    out += std::format("  {:<20}{:<16}{}\n", name, value(before), value(&after));
  }
  return out;
}

std::string draw_fit(const Json& summary) {
  const Json& before = summary["before"];
  const Json& after = summary["after"];
  std::string out;
  for (const auto& [name, decision] : summary["decisions"].items()) {
    out += std::format("{}: read by {}\n", name, decision["reader"].get<std::string>());
    out += draw_metrics(before.is_null() ? nullptr : find_member(before["questions"], name),
                        after["questions"][name]);
    if (!decision["never_labelled"].empty()) {
      out +=
          std::format("  no row is labelled {}, so such answers are neither learned nor measured\n",
                      to_text(decision["never_labelled"]));
    }
    if (decision.contains("threshold")) {
      out += std::format("  threshold: {}\n",
                         describe_threshold(decision["threshold"], summary["max_error"]));
    }
    out += "\n";
  }
  if (const Json* together = find_member(after, "all_yes_or_no")) {
    out += "All yes/no questions together\n" +
           draw_metrics(find_member(before, "all_yes_or_no"), *together) + "\n";
  }
  for (const auto& [name, reason] : summary["not_fitted"].items()) {
    out += std::format("{}: not fitted, as {}\n\n", name, reason.get<std::string>());
  }
  return printable(
      out +
      "Before is the plain reading, on the rows that it was read for. After is cross-validated.\n");
}

class FitCommand final : public Command {
 public:
  FitCommand() : Command("fit", "Learn calibrated answers and thresholds from labelled rows") {
    source_.declare(options, "Files of labelled rows: JSON Lines, CSV or XLSX", true);
    declare_fitting(options, fit_);
    options.group("Output");
    options.text("output", "FILE", profile_path_, "The new profile");
    options.text("report", "FILE", report_path_,
                 "A page of plots (the profile's name with .html added)");
    options.flag("overwrite", overwrite_, "Replace those files if they exist");
    options.flag("json", json_, "Print the summary as JSON");
    model_.declare(options, false);
  }

  int run() override {
    if (profile_path_.empty()) fail(ErrorCode::invalid, "name the new profile with --output");
    if (report_path_.empty()) report_path_ = profile_path_ + ".html";
    source_.read_questions(nullptr);
    const std::vector<LabelledRow> rows = source_.read_labelled();
    if (source_.workflow.questions.empty())
      fail(ErrorCode::invalid, "give the questions with --workflow");
    for (const std::string& path : {profile_path_, report_path_}) {
      protect(source_.files(), path);
      protect(model_.files(), path);
    }
    check_outputs(profile_path_, report_path_, overwrite_);

    std::optional<Progress> progress;
    fit_.progress = [&](std::string_view stage, Index done, Index total) {
      if (!progress || progress->label() != stage) progress.emplace(std::string(stage), "rows");
      progress->update(done, static_cast<double>(done) / static_cast<double>(total));
    };
    const Fit fit = model_.fit(source_.workflow, rows, fit_);
    progress.reset();
    save_text(profile_path_, to_text(profile_json(fit.profile)) + "\n");
    save_text(report_path_, fit_page(fit.summary));
    print(json_ ? to_text(fit.summary) + "\n" : draw_fit(fit.summary));
    notify(std::format("wrote {} and {}", profile_path_, report_path_));
    return 0;
  }

 private:
  RowSource source_;
  ModelOptions model_;
  FitOptions fit_;
  std::string profile_path_;
  std::string report_path_;
  bool overwrite_ = false;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> make_fit() {
  return std::make_unique<FitCommand>();
}

}  // namespace sayso::cli
