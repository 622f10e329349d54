#include "rows/row_reader.h"

#include <algorithm>

#include "base/fail.h"
#include "request/field.h"
#include "rows/csv.h"
#include "text/unicode.h"

namespace sayso {
namespace {

Question read_own_question(const Field& row) {
  Question question{"decision", QuestionType::choice, row["question"].content()};
  for (const Field& option : row["options"].items(1, Request::kMostOptions, "options")) {
    question.options.push_back({option["id"].text(), option["description"].content_or_empty()});
  }
  return question;
}

bool has_own_question(const Field& row) {
  return row["question"] && row["options"] && !row["expected"];
}

}  // namespace

std::optional<RowFormat> format_of(const std::filesystem::path& path) {
  const std::string extension = ascii_lowered(path.extension().string());
  if (extension == ".csv") return RowFormat::csv;
  if (extension == ".tsv" || extension == ".tab") return RowFormat::tsv;
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json")
    return RowFormat::jsonl;
  return std::nullopt;
}

Json with_line_feeds(Json cells) {
  for (Json& cell : cells) {
    if (cell.is_string())
      cell = replace_all(replace_all(cell.get_ref<const std::string&>(), "\r\n", "\n"), "\r", "\n");
  }
  return cells;
}

RowReader::RowReader(const std::filesystem::path& path, const Options& options,
                     std::span<const Question> questions)
    : lines_(path, options.encoding),
      columns_(options.columns, questions),
      needs_mark_(!options.encoding.empty() && ascii_lowered(options.encoding) != "utf-8") {
  const std::optional<RowFormat> stated = options.format ? options.format : format_of(path);
  format_ = stated.value_or(RowFormat::lines);
  if (!skip_blank_lines()) return;

  const std::string_view first = trimmed(lines_.peek()->text);
  if (!stated && first.starts_with('{')) format_ = RowFormat::jsonl;
  if (format_ == RowFormat::jsonl && (first == "{" || first == "[" || first.starts_with("[{"))) {
    fail(ErrorCode::malformed,
         "it is one JSON value, not JSON Lines; put each row on a line of its own");
  }
  if (format_ == RowFormat::jsonl) check_first_objects();
  if (stated ? !is_table() : format_ == RowFormat::jsonl) return;
  const Certainty certainty = stated || columns_.named() ? Certainty::table
                              : ascii_lowered(path.extension().string()) == ".txt"
                                  ? Certainty::likely_lines
                                  : Certainty::none;
  header_ = take_header(lines_, columns_, certainty);
  if (!header_.names.empty()) format_ = header_.delimiter == '\t' ? RowFormat::tsv : RowFormat::csv;
}

RowReader::RowReader(Sheet sheet, const Options& options, std::span<const Question> questions)
    : lines_(std::move(sheet.csv)),
      columns_(options.columns, questions),
      format_(RowFormat::csv),
      needs_mark_(true) {
  if (skip_blank_lines()) header_ = take_header(lines_, columns_, Certainty::table);
}

TableDialect RowReader::dialect() const {
  return {header_.delimiter == '\n' ? ',' : header_.delimiter, header_.line_end,
          lines_.mark().empty() && needs_mark_ ? kUtf8 : lines_.mark()};
}

// Returns whether any other follows.
bool RowReader::skip_blank_lines() {
  while (lines_.peek() != nullptr && !lines_.peek()->cut && is_blank(lines_.peek()->text))
    lines_.take();
  return lines_.peek() != nullptr;
}

// The first rows must make it as clear which member is the state as a table's must. Those that have
// other members than the first are left to be judged one by one, and a pipe is not waited for.
void RowReader::check_first_objects() {
  constexpr std::size_t kRows = 20;
  Json sample;
  for (std::size_t ahead = 0; ahead < kRows && lines_.ready(ahead) && lines_.peek(ahead) != nullptr;
       ++ahead) {
    Json row;
    try {
      row = parse_json(lines_.peek(ahead)->text, kRequestLimits);
    } catch (const Error&) {  // it is reported when its turn comes
    }
    if (!row.is_object() || has_own_question(Field(row))) continue;
    const Members members(row);
    if (sample.is_null()) {
      sample = Json::object();
      for (const auto& [name, value] : row.items()) append_member(sample, name, "");
    }
    for (auto& [name, text] : sample.get_ref<Json::object_t&>()) {
      // What an earlier job added, and other nested data, is no rival to the state.
      const Json* value = members.exactly(name);
      if (value != nullptr && (value->is_string() || columns_.names_state(name)))
        text.get_ref<std::string&>() += render_content(*value);
    }
  }
  const auto is_state = [&](const auto& member) { return columns_.names_state(member.first); };
  if (!columns_.named() && sample.is_object() &&
      std::ranges::any_of(sample.get_ref<const Json::object_t&>(), is_state))
    columns_.check_sample(sample);
}

void RowReader::read_json(const std::string& text, Row& row) const {
  Json value = parse_json(text, kRequestLimits);
  if (value.is_string()) {
    row.fields = {{"state", std::move(value)}};
    row.state = Columns({}, {}).state_of(row.fields);
    return;
  }
  if (!value.is_object()) fail(ErrorCode::invalid, "each line must be one JSON object");
  row.fields = std::move(value);
  row.source = trimmed(text);
  if (const Field fields(row.fields); !columns_.named() && has_own_question(fields))
    row.question = read_own_question(fields);
  row.state = columns_.state_of(row.fields);
}

// Returns whether there is anything in the row.
bool RowReader::read_cells(Row& row) {
  const std::vector<std::string>& names = header_.names;
  CsvRecord record = peek_record(lines_, 0, header_.delimiter);
  for (std::size_t line = 0; line < record.lines; ++line) lines_.take();
  std::vector<std::string>& cells = record.cells;
  if (std::ranges::all_of(cells, is_blank)) return false;
  while (cells.size() > names.size() && is_blank(cells.back())) cells.pop_back();
  const std::size_t count = cells.size();
  for (std::size_t i = names.size(); i < count; ++i)
    cells[names.size() - 1] += header_.delimiter + cells[i];
  cells.resize(names.size());
  row.fields = Json::object();
  for (std::size_t i = 0; i < names.size(); ++i) append_member(row.fields, names[i], cells[i]);

  if (!record.fault.empty()) fail(ErrorCode::malformed, "{}", record.fault);
  if (count != names.size()) {
    fail(ErrorCode::malformed, "the row has {} cells, and the header has {}", count, names.size());
  }
  std::ranges::for_each(cells, check_text);
  if (std::ranges::equal(cells, names, {}, trimmed))
    fail(ErrorCode::invalid, "the row repeats the header");
  // How a file ends its lines must not move the answer.
  row.state = columns_.state_of(record.lines > 1 ? with_line_feeds(row.fields) : row.fields);
  return true;
}

std::optional<Row> RowReader::next() {
  while (const Line* line = lines_.peek()) {
    Row row;
    row.line = line->number;
    try {
      if (line->cut) {
        lines_.take();
        fail(ErrorCode::invalid, "the line is longer than {} MiB", kLongestRow >> 20);
      }
      if (is_table()) {
        if (read_cells(row)) return row;
        continue;
      }
      const std::string text = lines_.take().text;
      if (is_blank(text)) continue;
      row.fields = {{format_ == RowFormat::lines ? "state" : "input", text}};
      check_text(text);
      if (format_ == RowFormat::lines) {
        row.state = {text};
      } else {
        read_json(text, row);
      }
    } catch (const Error& error) {
      if (error.code() == ErrorCode::io) throw;
      row.fault = error.what();
    }
    return row;
  }
  return std::nullopt;
}

}  // namespace sayso
