#include "fit/evaluation/report.h"

#include <algorithm>
#include <cmath>
#include <format>

#include "text/unicode.h"

namespace sayso {
namespace {

constexpr std::string_view kPage = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title><style>
:root {{ color-scheme: light dark; --before: #c2700a; --after: #2b7de0; --faint: #8885 }}
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }}
section {{ border-top: 1px solid var(--faint); margin-top: 1.5rem; overflow-wrap: anywhere }}
.parts {{ display: flex; flex-wrap: wrap; gap: 1rem 2rem; align-items: start }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums }}
th, td {{ text-align: left; padding: .1rem 1rem .1rem 0 }}
small {{ opacity: .7 }}
svg {{ width: 19rem; max-width: 100%; font-size: 11px; fill: currentColor }}
.before {{ color: var(--before) }} .after {{ color: var(--after) }}
polyline {{ fill: none; stroke: currentColor; stroke-width: 2 }}
line {{ stroke: var(--faint) }} .mark {{ stroke: currentColor; stroke-dasharray: 4 }}
</style></head><body><h1>{0}</h1><p>{1}</p>{2}</body></html>
)";

std::string escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(text, "&", "&amp;"), "<", "&lt;"), "\"", "&quot;");
}

// One report on a question, and what it is called.
struct Series {
  std::string_view name;
  std::string_view style;
  const Json* report;
};

// The x axis runs from 0 to 1, and the y axis from 0 to `top`.
class Plot {
 public:
  Plot(std::string_view title, std::string_view across, std::string_view up, double top)
      : top_(top) {
    svg_ = std::format(
        R"svg(<svg viewBox="0 0 280 270" role="img" aria-label="{0}"><text x="50" y="14" font-weight="bold">{0}</text>)svg"
        R"svg(<text x="160" y="264" text-anchor="middle">{1}</text>)svg"
        R"svg(<text transform="translate(12 128) rotate(-90)" text-anchor="middle">{2}</text>)svg",
        title, across, up);
    for (int step = 0; step <= 5; ++step) {
      const double share = step / 5.0;
      line(share, 0, share, top, "");
      line(0, share * top, 1, share * top, "");
      svg_ += std::format(R"(<text x="{:.0f}" y="247" text-anchor="middle">{:.0f}%</text>)",
                          x(share), 100 * share);
      svg_ += std::format(R"(<text x="46" y="{:.0f}" text-anchor="end">{:.3g}%</text>)",
                          y(share * top) + 4, 100 * share * top);
    }
  }

  void line(double x1, double y1, double x2, double y2, std::string_view style) {
    svg_ += std::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)",
                        style, x(x1), y(y1), x(x2), y(y2));
  }

  // A point that has an "n" gets a dot whose area shows it.
  void curve(const Series& series, const Json& points, const char* across, const char* up) {
    svg_ += std::format(R"(<g class="{}">)", series.style);
    std::string path;
    for (const Json& point : points) {
      path += std::format("{:.1f},{:.1f} ", x(point[across]), y(point[up]));
      if (!point.contains("n")) continue;
      const double share = point["n"].get<double>() / series.report->at("n").get<double>();
      svg_ += std::format(
          R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}"><title>{} answers</title></circle>)",
          x(point[across]), y(point[up]), 1.5 + 7 * std::sqrt(share), point["n"].get<Index>());
    }
    svg_ += std::format(R"(<polyline points="{}"/></g>)", path);
  }

  [[nodiscard]] std::string finish() const { return svg_ + "</svg>"; }

 private:
  static double x(double share) { return 50 + 215 * share; }
  [[nodiscard]] double y(double value) const { return 232 - 208 * value / top_; }

  double top_;
  std::string svg_;
};

std::string plots(std::span<const Series> all, double max_error) {
  double worst = max_error;
  for (const Series& series : all) {
    for (const Json& point : series.report->at("risk_coverage"))
      worst = std::max<double>(worst, point["error"]);
  }
  Plot reliability("Reliability", "Probability of the top answer", "Share that is right", 1);
  Plot risk("Risk and coverage", "Share answered, surest first", "Errors among them",
            std::max(0.05, std::ceil(20 * worst) / 20));
  reliability.line(0, 0, 1, 1, "mark");
  if (max_error > 0) risk.line(0, max_error, 1, max_error, "mark");
  for (const Series& series : all) {
    reliability.curve(series, series.report->at("reliability"), "probability", "accuracy");
    risk.curve(series, series.report->at("risk_coverage"), "coverage", "error");
  }
  return reliability.finish() + risk.finish();
}

std::string metrics_table(std::span<const Series> all) {
  std::string html = "<table><tr><td></td>";
  for (const Series& series : all) {
    html += std::format(R"(<th class="{}">{} <small>({})</small></th>)", series.style, series.name,
                        series.report->at("n").get<Index>());
  }
  for (const auto& [name, unused] : all.back().report->at("metrics").items()) {
    html += std::format("</tr><tr><th>{}</th>", replace_all(name, "_", " "));
    for (const Series& series : all) {
      const Json metric = series.report->at("metrics").value(name, Json());
      html += metric.is_null() || std::isnan(metric["value"].get<double>())
                  ? "<td>not defined</td>"
                  : std::format("<td>{:.3f} <small>{:.2f} to {:.2f}</small></td>",
                                metric["value"].get<double>(), metric["low"].get<double>(),
                                metric["high"].get<double>());
    }
  }
  return html + "</tr></table>";
}

std::string section(std::string_view title, const std::string& notes, std::vector<Series> all,
                    double max_error) {
  std::erase_if(all, [](const Series& series) { return series.report == nullptr; });
  if (all.empty()) return "";
  return std::format(R"(<section><h2>{}</h2>{}<div class="parts">{}{}</div></section>)",
                     escaped(title), notes, metrics_table(all), plots(all, max_error));
}

const Json* question_in(const Json& report, std::string_view name) {
  const Json* questions = find_member(report, "questions");
  return questions != nullptr ? find_member(*questions, name) : nullptr;
}

constexpr std::string_view kTogether = "All yes/no questions together";

}  // namespace

std::string describe_threshold(const Json& threshold, double max_error) {
  const Index rows = threshold["rows"];
  const Index needed = threshold["rows_needed"];
  if (rows < needed) {
    return std::format(
        "too few labels to tell: an error rate of {:g}% needs at least {} different held-out rows. "
        "Every answer is marked for review",
        100 * max_error, needed);
  }
  if (threshold["probability"].is_null()) {
    return std::format(
        "{} held-out rows show no threshold that keeps errors within {:g}% and spares the rare "
        "answers; more labels might. Every answer is marked for review",
        rows, 100 * max_error);
  }
  const Index covered = threshold["covered"];
  return std::format(
      "from a top probability of {:.4f}, at most {:g}% are wrong, with 95% confidence. That covers "
      "{:.0f}% of {} held-out rows, of which {} were wrong",
      threshold["probability"].get<double>(), 100 * max_error,
      100 * static_cast<double>(covered) / static_cast<double>(rows), rows,
      threshold["errors"].get<Index>());
}

std::string evaluation_page(const Json& report) {
  std::string sections =
      section("All answers", "", {{"Measured", "after", find_member(report, "all")}}, 0) +
      section(kTogether, "", {{"Measured", "after", find_member(report, "all_yes_or_no")}}, 0);
  for (const Json jobs = report.value("jobs", Json::object());
       const auto& [name, job] : jobs.items())
    sections += section(name, "", {{"Measured", "after", &job}}, 0);
  for (const auto& [name, question] : report["questions"].items()) {
    sections += section(name, "", {{"Measured", "after", &question}}, 0);
  }
  return std::format(
      kPage, "Sayso: evaluation",
      std::format("{} on {} labelled rows. Ranges are 95% bootstrap intervals.",
                  escaped(report["model"].get<std::string>()), report["rows"].get<Index>()),
      sections);
}

std::string fit_page(const Json& summary) {
  const Json& before = summary["before"];
  const Json& after = summary["after"];
  const double max_error = summary["max_error"].is_null() ? 0 : summary["max_error"].get<double>();
  std::string sections = section(kTogether, "",
                                 {{"Before", "before", find_member(before, "all_yes_or_no")},
                                  {"After", "after", find_member(after, "all_yes_or_no")}},
                                 max_error);
  for (const auto& [name, decision] : summary["decisions"].items()) {
    std::string notes = std::format("<p>Read by <b>{}</b>.", decision["reader"].get<std::string>());
    if (max_error > 0)
      notes += std::format(" Threshold: {}.", describe_threshold(decision["threshold"], max_error));
    if (!decision["never_labelled"].empty()) {
      notes +=
          std::format(" No row was labelled {}.", escaped(to_text(decision["never_labelled"])));
    }
    sections += section(name, notes + "</p>",
                        {{"Before", "before", question_in(before, name)},
                         {"After", "after", question_in(after, name)}},
                        max_error);
  }
  for (const auto& [name, reason] : summary["not_fitted"].items()) {
    sections += std::format("<section><h2>{}</h2><p>Not fitted: {}.</p></section>", escaped(name),
                            reason.get<std::string>());
  }
  return std::format(
      kPage, "Sayso: fitted profile",
      std::format(
          "{} labelled rows, of which {} were held out for thresholds. Before is the plain "
          "reading, on the rows "
          "that it was read for. After is cross-validated. Ranges are 95% bootstrap intervals.",
          summary["rows"].get<Index>(), summary["held_out"].get<Index>()),
      sections);
}

}  // namespace sayso
