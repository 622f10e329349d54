#include "fit/labelled_rows.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "base/fail.h"
#include "base/join.h"
#include "request/labels.h"
#include "request/state.h"
#include "text/unicode.h"
#include "wire/systemone.h"

namespace sayso {
namespace {

// A row's field, unless it is absent or an empty cell.
const Json* filled_in(const Members& row, std::string_view name) {
  const Json* value = row.find(name);
  return value != nullptr && value->is_string() && is_blank(value->get_ref<const std::string&>())
             ? nullptr
             : value;
}

std::string name_in(const Members& row, std::string_view name, const std::string& fallback) {
  const Json* value = filled_in(row, name);
  return value != nullptr ? render_content(*value) : fallback;
}

// A cell lists an independent question's options as JSON, or with semicolons between them.
Json options_in(const std::string& cell, const std::string& column) {
  if (is_blank(cell)) {
    fail(ErrorCode::invalid, "{}: is empty; write [] if no option applies, or null for no label",
         column);
  }
  if (trimmed(cell).starts_with('[') || trimmed(cell) == "null") return parse_json(cell);
  Json names = Json::array();
  for (std::string_view rest = cell; !is_blank(rest);) {
    const std::string_view name = take_until(rest, ';');
    if (!is_blank(name)) names.push_back(trimmed(name));
  }
  return names;
}

// An independent question's labels from a field for each option. Null if the row has none of them.
Json labels_by_option(const Members& row, const Question& question) {
  Json labels;
  std::string missing;
  for (Index i = 0; i < std::ssize(question.options); ++i) {
    const std::string name = decision_name(question, i);
    if (row.find(name) == nullptr && row.exactly(name) == nullptr) {
      missing = name;
    } else {
      const Json* label = filled_in(row, name);
      labels[question.options[i].name] = label != nullptr ? *label : Json();
    }
  }
  if (!labels.is_null() && !missing.empty())
    fail(ErrorCode::invalid, "there is no column \"{}\"", missing);
  return labels;
}

using Faults = std::vector<std::string>;

void noting_in(Faults& faults, const auto& work) {
  try {
    work();
  } catch (const Error& error) {
    faults.emplace_back(error.what());
  }
}

// The labels of a row that has a field for each question.
void read_columns(const Members& row, std::span<const Question> questions, LabelledRow& read,
                  Faults& faults) {
  bool any_column = false;
  for (auto&& [question, picks] : std::views::zip(questions, read.expected)) {
    noting_in(faults, [&] {
      const std::string name =
          questions.size() == 1 && row.exactly("expected") != nullptr ? "expected" : question.id;
      const Json* column = row.find(name);
      any_column |= column != nullptr;
      Json label;
      if (question.type != QuestionType::independent) {
        if (filled_in(row, name) != nullptr) label = *column;
      } else {
        label = column == nullptr     ? labels_by_option(row, question)
                : column->is_string() ? options_in(*column, name)
                                      : *column;
      }
      any_column |= !label.is_null();
      if (!label.is_null()) picks = read_label(question, Field(label).tagged(question.id));
    });
  }
  if (!any_column && faults.empty()) {
    fail(ErrorCode::invalid,
         "expected: is required, or else a column of labels named as a question, such as \"{}\"",
         questions.front().id);
  }
}

bool is_whole_request(const Field& row) {
  const Field questions = row["questions"];
  return questions && questions.json().is_object() && !questions.json().empty() &&
         questions.json().front().contains("type");
}

// A bad label goes into `faults`, so that the others are looked at too. Anything else throws.
void read_row(Row row, const Request& workflow, LabelledRow& read, Faults& faults) {
  if (!row.fault.empty()) fail(ErrorCode::invalid, "{}", row.fault);
  const Members members(row.fields);
  read.id = name_in(members, "id", read.id);
  read.family = name_in(members, "family", "");
  read.group = name_in(members, "group_id", "\n" + read.place);
  read.state = std::move(row.state);
  read.question = std::move(row.question);
  const Field fields(row.fields);
  const Field expected = fields[fields["expected_labels"] ? "expected_labels" : "expected"];
  if (read.question) {
    const Field label = fields["label"];
    read.expected = {label.json().is_number()
                         ? std::vector{label.integer(0, std::ssize(read.question->options) - 1)}
                         : read_label(*read.question, label)};
    return;
  }
  if (is_whole_request(fields)) {
    read.whole = std::make_shared<Request>(read_workflow(fields));
    read.job = name_in(members, "job", "no job");
    read.expected = read_expected(expected, read.whole->questions);
    return validate(*read.whole);
  }
  if (workflow.questions.empty())
    fail(ErrorCode::invalid,
         "the row has no options of its own, so give the questions with `workflow`");
  read.expected.resize(workflow.questions.size());
  if (!expected || (!expected.json().is_object() && workflow.questions.size() == 1))
    return read_columns(members, workflow.questions, read, faults);
  for (const Field& label : expected.members(0, Request::kMostQuestions, "labels"))
    noting_in(faults, [&] { add_expected(label, workflow.questions, read.expected); });
}

}  // namespace

Request LabelledRow::request(const Request& workflow) const {
  Request request = whole ? *whole : workflow;
  set_state(request, state);
  if (question) request.questions = {*question};
  return request;
}

void LabelledRows::read(RowReader& reader, const std::string& file) {
  const std::string prefix = file.empty() ? "" : file + ": ";
  std::map<std::string, std::size_t> known;  // indices into faults_, by message
  while (std::optional<Row> row = reader.next()) {
    const Index line = row->line;
    LabelledRow& read = rows_.emplace_back();
    read.place = std::format("{}line {}", prefix, line);
    read.id = several_files_ ? read.place : std::format("line {}", line);
    Faults faults;
    noting_in(faults, [&] { read_row(std::move(*row), workflow_, read, faults); });
    for (const std::string& message : faults) {
      const auto [place, added] = known.emplace(message, faults_.size());
      if (added) faults_.push_back({prefix, message, {}});
      faults_[place->second].lines.push_back(line);
    }
  }
}

std::vector<LabelledRow> LabelledRows::take() && {
  constexpr Index kMostFaults = 1000;
  constexpr Index kMostLines = 100;  // of one fault
  std::vector<std::string> report;
  for (const auto& [file, message, lines] : faults_ | std::views::take(kMostFaults)) {
    const Index more = std::ssize(lines) - 1 - kMostLines;
    report.push_back(std::format("{}line {}: {}", file, lines.front(), message));
    if (lines.size() == 1) continue;
    report.back() +=
        std::format(" (also line {}{})",
                    join(std::span(lines).subspan(1, kMostLines + std::min<Index>(0, more)), ", "),
                    more > 0 ? std::format(" and {} more", more) : "");
  }
  if (std::ssize(faults_) > kMostFaults)
    report.push_back(std::format("and {} other faults", std::ssize(faults_) - kMostFaults));
  if (!report.empty()) fail(ErrorCode::invalid, "{}", join(report, "\n"));
  if (rows_.empty()) fail(ErrorCode::invalid, "there are no rows");
  return std::move(rows_);
}

}  // namespace sayso
