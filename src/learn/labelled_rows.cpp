#include "learn/labelled_rows.h"

#include <algorithm>

#include "base/fail.h"
#include "decision/labels.h"
#include "decision/systemone.h"
#include "text/unicode.h"

namespace sayso {
namespace {

std::string name_in(const Field& field, const std::string& fallback) {
  return field ? render_content(field.json()) : fallback;
}

void read_own_question(const Field& source, LabelledRow& row) {
  Question& question = row.question.emplace(
      Question{"decision", QuestionType::choice, source["question"].content()});
  for (const Field& option : source["options"].items(1, Request::kMostOptions, "options")) {
    question.options.push_back({option["id"].text(), option["description"].content_or_empty()});
  }
  const Field label = source["label"];
  row.expected = {label.json().is_number()
                      ? std::vector{label.integer(0, std::ssize(question.options) - 1)}
                      : read_label(question, label)};
}

LabelledRow read_row(const Field& source, Index line, const Request& workflow) {
  LabelledRow row;
  row.line = line;
  row.id = name_in(source["id"], fmt::format("line {}", line));
  row.state = source[source["context"] && !source["state"] ? "context" : "state"].content();
  row.family = name_in(source["family"], "");
  row.group = name_in(source["group_id"], fmt::format("\n{}", line));
  if (source["options"] && !source["expected"]) {
    read_own_question(source, row);
  } else if (workflow.questions.empty()) {
    fail(ErrorCode::invalid,
         "the row has no options of its own, so give the questions with --workflow");
  } else {
    const Field expected = source[source["expected_labels"] ? "expected_labels" : "expected"];
    (void)expected.json();  // required
    row.expected = read_expected(expected, workflow.questions);
  }
  return row;
}

}  // namespace

Request LabelledRow::request(const Request& workflow) const {
  Request request = workflow;
  request.state = state;
  if (question) request.questions = {*question};
  return request;
}

std::vector<LabelledRow> parse_labelled_rows(std::string_view text, const Request& workflow) {
  std::vector<LabelledRow> rows;
  for (Index line = 1; !text.empty(); ++line) {
    const std::string_view source = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(source.size() + 1, text.size()));
    if (is_blank(source)) continue;
    try {
      const Json json = parse_json(source, kRequestLimits);
      if (!json.is_object()) fail(ErrorCode::invalid, "each line must be one JSON object");
      rows.push_back(read_row(Field(json), line, workflow));
    } catch (const Error& error) {
      fail(error.code(), "line {}: {}", line, error.what());
    }
  }
  if (rows.empty()) fail(ErrorCode::invalid, "there are no rows");
  return rows;
}

}  // namespace sayso
