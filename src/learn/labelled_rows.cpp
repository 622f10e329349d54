#include "learn/labelled_rows.h"

#include <algorithm>

#include "base/fail.h"
#include "decision/labels.h"
#include "text/unicode.h"

namespace sayso {
namespace {

// A row's field, unless it is absent or an empty cell.
const Json* filled(const Row& row, std::string_view name) {
  const Json* value = find_column(row.fields, name);
  return value != nullptr && value->is_string() && is_blank(value->get_ref<const std::string&>())
             ? nullptr
             : value;
}

std::string name_in(const Row& row, std::string_view name, const std::string& fallback) {
  const Json* value = filled(row, name);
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
Json labels_by_option(const Row& row, const Question& question) {
  Json labels;
  std::string missing;
  for (Index i = 0; i < std::ssize(question.options); ++i) {
    const std::string name = decision_name(question, i);
    if (find_column(row.fields, name) == nullptr && !row.fields.contains(name)) {
      missing = name;
    } else {
      const Json* label = filled(row, name);
      labels[question.options[i].name] = label != nullptr ? *label : Json();
    }
  }
  if (!labels.is_null() && !missing.empty())
    fail(ErrorCode::invalid, "there is no column \"{}\"", missing);
  return labels;
}

// The labels of a row that has a field for each question, as an "expected" object would have them.
Json labels_in_columns(const Row& row, std::span<const Question> questions) {
  Json labels = Json::object();
  bool any_column = false;
  for (const Question& question : questions) {
    const std::string name =
        questions.size() == 1 && row.fields.contains("expected") ? "expected" : question.id;
    const Json* column = find_column(row.fields, name);
    Json label;
    if (question.type != QuestionType::independent) {
      if (filled(row, name) != nullptr) label = *column;
    } else {
      label = column == nullptr     ? labels_by_option(row, question)
              : column->is_string() ? options_in(*column, name)
                                    : *column;
    }
    any_column |= column != nullptr || !label.is_null();
    append_member(labels, question.id, std::move(label));
  }
  if (!any_column) {
    fail(ErrorCode::invalid,
         "expected: is required, or else a column of labels named as a question, such as \"{}\"",
         questions.front().id);
  }
  return labels;
}

LabelledRow read_row(Row row, const Request& workflow) {
  if (!row.fault.empty()) fail(ErrorCode::invalid, "{}", row.fault);
  LabelledRow read{row.line,
                   name_in(row, "id", std::format("line {}", row.line)),
                   std::move(row.state),
                   std::move(row.question),
                   {},
                   name_in(row, "family", ""),
                   name_in(row, "group_id", std::format("\n{}", row.line))};
  const Field fields(row.fields);
  const Field expected = fields[fields["expected_labels"] ? "expected_labels" : "expected"];
  if (read.question) {
    const Field label = fields["label"];
    read.expected = {label.json().is_number()
                         ? std::vector{label.integer(0, std::ssize(read.question->options) - 1)}
                         : read_label(*read.question, label)};
  } else if (workflow.questions.empty()) {
    fail(ErrorCode::invalid,
         "the row has no options of its own, so give the questions with --workflow");
  } else if (expected && (expected.json().is_object() || workflow.questions.size() > 1)) {
    read.expected = read_expected(expected, workflow.questions);
  } else {
    read.expected =
        read_expected(Field(labels_in_columns(row, workflow.questions)), workflow.questions);
  }
  return read;
}

}  // namespace

Request LabelledRow::request(const Request& workflow) const {
  Request request = workflow;
  request.state = state;
  if (question) request.questions = {*question};
  return request;
}

std::vector<LabelledRow> read_labelled_rows(RowReader& reader, const Request& workflow) {
  std::vector<LabelledRow> rows;
  while (std::optional<Row> row = reader.next()) {
    rows.push_back(at_line(row->line, [&] { return read_row(std::move(*row), workflow); }));
  }
  if (rows.empty()) fail(ErrorCode::invalid, "there are no rows");
  return rows;
}

}  // namespace sayso
