#include "rows/row_writer.h"

#include <algorithm>
#include <ranges>

#include "base/fail.h"
#include "request/labels.h"
#include "rows/csv.h"
#include "text/unicode.h"
#include "wire/systemone.h"

namespace sayso {

RowWriter::RowWriter(Options options, const Request& workflow, const Row& first)
    : options_(std::move(options)), own_questions_(first.question.has_value()) {
  if (options_.format == RowFormat::jsonl) return;
  for (const auto& [name, value] : first.fields.items()) inputs_.push_back(name);
  // Later lines of JSON may have members that the first did not.
  if (!options_.from_table) added_.push_back(options_.prefix + "other_fields");
  questions_.assign_range(first.question ? std::span(&*first.question, 1) : workflow.questions);
  for (const Question& question : questions_) {
    visit_cells(question, nullptr, [&](const std::string& suffix, const std::string& /*cell*/) {
      added_.push_back(std::format("{}{}.{}", options_.prefix, question.id, suffix));
    });
  }
  added_.push_back(options_.prefix + "answer_error");
  input_names_.insert(inputs_.begin(), inputs_.end());
  std::unordered_set<std::string> names = input_names_;
  for (const std::string& name : added_) {
    if (!names.insert(name).second) {
      fail(ErrorCode::invalid,
           "two columns would be named \"{:.100}\"; give the added ones a `prefix`", name);
    }
  }
}

// Without an answer the cells are empty, but for the one that asks for a review.
void RowWriter::visit_cells(const Question& question, const Answer* answer,
                            const Visit& visit) const {
  const std::vector<double> unknown(std::max<std::size_t>(2, question.options.size()));
  const std::span<const double> p = answer != nullptr ? answer->probabilities : unknown;
  const auto cell = [&](const std::string& suffix, const auto& value) {
    visit(suffix, answer != nullptr ? std::format("{}", value) : "");
  };
  const bool independent = question.type == QuestionType::independent;
  if (!independent) cell("answer", answer != nullptr ? outcome_name(question, top_option(p)) : "");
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
  if (options_.review)
    visit("review", answer == nullptr || needs_review(*answer) ? "true" : "false");
}

void RowWriter::set_dialect(const TableDialect& dialect) {
  dialect_ = dialect;
  if (!dialect.mark.empty() && dialect.mark != kUtf8)
    converter_.emplace(std::string(kUtf8), std::string(dialect.mark));
}

void RowWriter::add_cell(std::string& line, std::string text) const {
  append_cell(line, defused(std::move(text)), dialect_.delimiter);
  line += dialect_.delimiter;
}

// With the line's end in place of its last delimiter, and in the output's encoding.
std::string RowWriter::ended(std::string line) const {
  line.replace(line.size() - 1, 1, dialect_.line_end);
  if (!converter_) return line;
  std::string encoded;
  if (!converter_->convert(line, encoded)) fail(ErrorCode::invalid, "an added name is not UTF-8");
  return encoded;
}

std::string RowWriter::header() const {
  if (options_.format == RowFormat::jsonl) return "";
  std::string line = dialect_.mark.empty() ? "" : "\uFEFF";
  for (const std::string& name : inputs_) add_cell(line, name);
  for (const std::string& name : added_) add_cell(line, name);
  return ended(std::move(line));
}

std::string RowWriter::objection(const Row& row) const {
  if (options_.format != RowFormat::jsonl) {
    return row.question.has_value() == own_questions_
               ? ""
               : spell_options(
                     "a table cannot hold rows with and without their own question; use `format` "
                     "jsonl");
  }
  const std::string name = options_.prefix + "answers";
  return row.fields.contains(name)
             ? std::format("the row has \"{}\" already; give the added one a {}", name,
                           spell_options("`prefix`"))
             : "";
}

void RowWriter::append(std::string& out, const Row& row, const Request& request,
                       const Reply* reply) const {
  if (options_.format == RowFormat::jsonl) {
    append_json(out, row, request, reply);
  } else {
    out += ended(cells_of(row, request, reply));
  }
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
  out += "}\n";
}

std::string RowWriter::cells_of(const Row& row, const Request& request, const Reply* reply) const {
  std::string line;
  const Members members(row.fields);
  for (const std::string& name : inputs_) {
    const Json* value = members.exactly(name);
    add_cell(line, value == nullptr || value->is_null() ? ""
                   : value->is_string()                 ? value->get<std::string>()
                                                        : to_text(*value));
  }
  if (!options_.from_table) {
    Json others = Json::object();
    for (const auto& [name, value] : row.fields.items()) {
      if (!input_names_.contains(name)) append_member(others, name, value);
    }
    add_cell(line, others.empty() ? "" : to_text(others));
  }
  for (const auto& [question, index] :
       std::views::zip(reply != nullptr ? request.questions : questions_, std::views::iota(0))) {
    visit_cells(
        question, reply != nullptr ? &reply->answers[index] : nullptr,
        [&](const std::string& /*suffix*/, const std::string& cell) { add_cell(line, cell); });
  }
  add_cell(line, reply != nullptr ? "" : std::format("line {}: {}", row.line, row.fault));
  return line;
}

}  // namespace sayso
