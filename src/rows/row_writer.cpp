#include "rows/row_writer.h"

#include <algorithm>
#include <set>

#include "base/fail.h"
#include "decision/labels.h"
#include "decision/systemone.h"
#include "rows/csv.h"
#include "text/unicode.h"

namespace sayso {

RowWriter::RowWriter(Options options, const Request& workflow, const Row& first)
    : options_(std::move(options)), own_questions_(first.question.has_value()) {
  if (options_.format == RowFormat::jsonl) return;
  for (const auto& [name, value] : first.fields.items()) inputs_.push_back(name);
  // Later lines of JSON may have members that the first did not.
  if (!options_.from_table) added_.push_back(options_.prefix + "other_fields");
  for (const Question& question :
       first.question ? std::vector{*first.question} : workflow.questions) {
    visit_cells(question, nullptr, [&](const std::string& suffix, const std::string& /*cell*/) {
      added_.push_back(std::format("{}{}.{}", options_.prefix, question.id, suffix));
    });
  }
  added_.push_back(options_.prefix + "answer_error");
  std::set<std::string> names(inputs_.begin(), inputs_.end());
  for (const std::string& name : added_) {
    if (!names.insert(name).second) {
      fail(ErrorCode::invalid,
           "two columns would be named \"{:.100}\"; give the added ones a --prefix", name);
    }
  }
}

// Without an answer, the cells are empty.
void RowWriter::visit_cells(const Question& question, const Answer* answer,
                            const Visit& visit) const {
  const std::vector<double> unknown(std::max<std::size_t>(2, question.options.size()));
  const std::span<const double> p = answer != nullptr ? answer->probabilities : unknown;
  const auto cell = [&](const std::string& suffix, const auto& value) {
    visit(suffix, answer != nullptr ? std::format("{}", value) : "");
  };
  const bool independent = question.type == QuestionType::independent;
  if (!independent)
    cell("answer", answer != nullptr ? defused(outcome_name(question, top_option(p))) : "");
  if (question.type == QuestionType::noul) {
    cell("noul", p[0]);
  } else if (!independent) {
    if (question.type == QuestionType::score) cell("score", expected_level(p));
    cell("probability", p[top_option(p)]);
    cell("confidence", confidence(question.type, p, options_.rule));
  }
  if (independent ||
      (options_.probabilities && !own_questions_ && question.type != QuestionType::noul)) {
    for (Index i = 0; i < std::ssize(question.options); ++i)
      cell("p." + outcome_name(question, i), p[i]);
  }
  if (options_.review) {
    visit("review", answer == nullptr || answer->review.empty()
                        ? ""
                        : std::format("{}", needs_review(*answer)));
  }
}

std::string RowWriter::header() const {
  if (options_.format == RowFormat::jsonl) return "";
  std::string out;
  for (const std::string& name : inputs_) {
    append_cell(out, options_.from_table ? name : defused(name));
    out += delimiter();
  }
  for (const std::string& name : added_) {
    append_cell(out, defused(name));
    out += delimiter();
  }
  out.back() = '\n';
  return out;
}

std::string RowWriter::objection(const Row& row) const {
  if (options_.format != RowFormat::jsonl) {
    return row.question.has_value() == own_questions_
               ? ""
               : "a table cannot hold rows with and without their own question; use --format jsonl";
  }
  const std::string name = options_.prefix + "answers";
  return row.fields.contains(name)
             ? std::format("the row has \"{}\" already; give the added one a --prefix", name)
             : "";
}

void RowWriter::append(std::string& out, const Row& row, const Request& request,
                       const Reply* reply) const {
  if (options_.format == RowFormat::jsonl) {
    append_json(out, row, request, reply);
  } else {
    append_cells(out, row, request, reply);
  }
  out += '\n';
}

void RowWriter::append_json(std::string& out, const Row& row, const Request& request,
                            const Reply* reply) const {
  // A row that came as JSON keeps its own text, and so every digit of its numbers.
  std::string text = !row.source.empty()  ? row.source
                     : row.fields.empty() ? "{}"
                                          : to_text(row.fields);
  if (const std::string name = options_.prefix + "answer_error"; row.fields.contains(name)) {
    Json fields = row.fields;  // a row that failed in an earlier job
    fields.erase(name);
    text = to_text(fields);
  }
  text.pop_back();
  out += text + (trimmed(text) != "{" ? "," : "");
  if (reply != nullptr) {
    out += to_text(options_.prefix + "answers") + ":" +
           to_text(answers_json(request, *reply, options_.rule));
  } else {
    out += to_text(options_.prefix + "answer_error") + ":" +
           to_text({{"line", row.line}, {"message", row.fault}});
  }
  out += '}';
}

std::string RowWriter::cell_of(const Json* value) const {
  if (value == nullptr) return "";
  if (!value->is_string()) return to_text(*value);
  return options_.from_table ? value->get<std::string>() : defused(*value);
}

void RowWriter::append_cells(std::string& out, const Row& row, const Request& request,
                             const Reply* reply) const {
  const auto add = [&](std::string_view text) {
    append_cell(out, text);
    out += delimiter();
  };
  for (const std::string& name : inputs_) add(cell_of(find_member(row.fields, name)));
  if (!options_.from_table) {
    Json others = row.fields;
    for (const std::string& name : inputs_) {
      if (!others.empty()) others.erase(name);
    }
    add(others.empty() ? "" : to_text(others));
  }
  if (reply == nullptr) {
    out.append(added_.size() - (options_.from_table ? 1 : 2), delimiter());
    append_cell(out, std::format("line {}: {}", row.line, row.fault));
    return;
  }
  for (std::size_t i = 0; i < request.questions.size(); ++i) {
    visit_cells(request.questions[i], &reply->answers[i],
                [&](const std::string& /*suffix*/, const std::string& cell) { add(cell); });
  }
}

}  // namespace sayso
