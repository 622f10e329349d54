#include "cli/output/eval_table.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "frontend/terminal.h"
#include "text/unicode.h"

namespace sayso::cli {
namespace {

constexpr std::size_t kWidestTable = 12;  // classes; past that, the commonest confusions are listed

std::string draw_confusion(const Json& confusion) {
  std::vector<std::string> classes;
  std::vector<std::tuple<Index, std::string, std::string>> mistakes;
  for (const auto& [expected, row] : confusion.items()) classes.push_back(expected);
  for (const auto& [expected, row] : confusion.items()) {
    for (const auto& [answered, count] : row.items()) {
      if (std::ranges::count(classes, answered) == 0) classes.push_back(answered);
      if (answered != expected) mistakes.emplace_back(-count.get<Index>(), expected, answered);
    }
  }
  if (classes.size() > kWidestTable) {
    std::ranges::sort(mistakes);
    mistakes.resize(std::min<std::size_t>(mistakes.size(), 10));
    std::string out = "  commonest confusions (--json has the whole table)\n";
    for (const auto& [count, expected, answered] : mistakes) {
      out += std::format("  {:5}  {} taken for {}\n", -count, expected, answered);
    }
    return out;
  }
  constexpr std::string_view kCorner = "expected \\ answered";
  Index width = std::ssize(kCorner);
  for (const std::string& name : classes) width = std::max(width, display_width(name) + 4);
  std::string out = "  " + padded(kCorner, width);
  for (std::size_t column = 0; column < classes.size(); ++column) {
    out += std::format("{:>6}", std::format("({:c})", 'a' + column));
  }
  for (std::size_t row = 0; row < classes.size(); ++row) {
    out += "\n  " + padded(std::format("({:c}) {}", 'a' + row, classes[row]), width);
    for (const std::string& answered : classes) {
      out += std::format("{:6}", confusion.value(classes[row], Json::object()).value(answered, 0));
    }
  }
  return out + "\n";
}

std::string draw_question(const std::string& title, const Json& question) {
  std::string out = std::format("{} ({} labelled)\n", title, question["n"].get<Index>());
  for (const auto& [name, metric] : question["metrics"].items()) {
    const double value = metric["value"];
    out += std::format("  {:<26}", replace_all(name, "_", " "));
    out += std::isnan(value)
               ? "not defined\n"
               : std::format("{:.3f}  ({:.3f} to {:.3f})\n", value, metric["low"].get<double>(),
                             metric["high"].get<double>());
  }
  if (question.contains("confusion")) out += "\n" + draw_confusion(question["confusion"]);
  if (!question["worst_mistakes"].empty()) out += "\n  worst mistakes\n";
  for (const Json& mistake : question["worst_mistakes"]) {
    out += std::format(
        "  {}: {} got {:.3f}, {} got {:.3f}\n", mistake["id"].get<std::string>(),
        mistake["expected"].get<std::string>(), mistake["expected_probability"].get<double>(),
        mistake["answered"].get<std::string>(), mistake["answered_probability"].get<double>());
  }
  return out + "\n";
}

std::string draw_jobs(const Json& jobs) {
  std::string out = std::format("{:<28}{:>8}{:>10}\n", "job", "answers", "accuracy");
  for (const auto& [name, job] : jobs.items()) {
    out += std::format("{}{:8}{:10.3f}\n", padded(name, 28), job["n"].get<Index>(),
                       job["metrics"]["accuracy"]["value"].get<double>());
  }
  return out + "\n";
}

}  // namespace

std::string draw_evaluation(const Json& report) {
  std::string out;
  for (const auto& [id, question] : report["questions"].items()) out += draw_question(id, question);
  if (report.contains("jobs"))
    out += draw_jobs(report["jobs"]) + draw_question("All answers", report["all"]);
  if (report.contains("all_yes_or_no")) {
    out += draw_question("All yes/no questions together", report["all_yes_or_no"]);
  }
  out += std::format(
      "{}: {} rows in {:.1f} s, {:.1f} decisions a second, {:.0f} uncached tokens a row.\n"
      "Ranges are 95% bootstrap intervals.\n",
      report["model"].get<std::string>(), report["rows"].get<Index>(),
      report["seconds"].get<double>(), report["decisions_per_second"].get<double>(),
      report["computed_tokens_per_row"].get<double>());
  return printable(out);
}

}  // namespace sayso::cli
