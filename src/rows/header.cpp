#include "rows/header.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/fail.h"
#include "rows/csv.h"
#include "text/unicode.h"

namespace sayso {
namespace {
using Cells = std::vector<std::string>;

constexpr std::size_t kHeadLines = 20;  // in which the header must lie
constexpr char kNoDelimiter = '\n';     // of a table with one column

Index count_filled(const Cells& cells) {
  return std::ranges::count_if(cells, std::not_fn(is_blank));
}

// One of the first lines, as if it were the header.
struct Candidate {
  Candidate(Lines& all, const Columns& columns, std::size_t lines_above)
      : lines(all), ahead(lines_above) {
    for (const char tried : {kNoDelimiter, ',', ';', '\t', '|'}) {
      CsvRecord split = peek_record(lines, ahead, tried);
      const bool state = std::ranges::any_of(
          split.cells, [&](const auto& cell) { return columns.names_state(cell); });
      if (std::pair(state, split.cells.size()) <= std::pair(names_state, record.cells.size()))
        continue;
      delimiter = tried;
      record = std::move(split);
      names_state = state;
    }
    names_other =
        count_filled(record.cells) > 1 && !columns.named() &&
        std::ranges::any_of(record.cells, [&](const auto& cell) { return columns.is_known(cell); });
  }

  // The first rows under it that have any text.
  [[nodiscard]] std::vector<Cells> rows() const {
    std::vector<Cells> found;
    for (std::size_t at = ahead + record.lines; at < kHeadLines && lines.peek(at) != nullptr;) {
      CsvRecord row = peek_record(lines, at, delimiter);
      at += row.lines;
      if (count_filled(row.cells) > 0) found.push_back(std::move(row.cells));
    }
    return found;
  }

  // How many of those have as many cells as it has, and how many do not.
  [[nodiscard]] std::pair<Index, Index> agreement() const {
    const std::vector<Cells> under = rows();
    const Index alike = std::ranges::count(under, record.cells.size(), &Cells::size);
    return {alike, std::ssize(under) - alike};
  }

  // If a line above looks like it, it may be a data row, and as the header it would lose those.
  [[nodiscard]] bool follows_its_like() const {
    if (ahead == 0) return false;
    const Cells above = peek_record(lines, ahead - 1, delimiter).cells;
    return !above.front().starts_with("sep=") && count_filled(above) >= count_filled(record.cells);
  }

  Lines& lines;
  std::size_t ahead;
  char delimiter = kNoDelimiter;
  CsvRecord record;
  bool names_state = false;
  bool names_other = false;
};

// A word in a line of prose is no header, so unless a table is certain, the rows have to agree.
bool could_head(const Candidate& line, Certainty certainty) {
  if (certainty == Certainty::table) return true;
  if (line.record.cells.size() == 1) return line.ahead == 0 && certainty == Certainty::none;
  const auto [alike, unlike] = line.agreement();
  return alike > unlike || (line.ahead == 0 && unlike == 0);
}

std::optional<Candidate> find_header(std::span<const Candidate> head, Certainty certainty) {
  for (const auto sign : {&Candidate::names_state, &Candidate::names_other}) {
    for (const Candidate& line : head) {
      if (!(line.*sign) || !could_head(line, certainty)) continue;
      if (!line.follows_its_like()) return line;
      fail(ErrorCode::invalid,
           "line {} could be the header or a row; name the state's column with `column`, or put an "
           "empty line under any title",
           line.lines.peek(line.ahead)->number);
    }
  }
  return std::nullopt;
}

// A table under at most a few lines of titles. Commas are common in prose, and tabs are not.
bool looks_like_table(std::span<const Candidate> head, Certainty certainty) {
  return std::ranges::any_of(head | std::views::take(4), [&](const Candidate& line) {
    if (line.record.cells.size() < 2 ||
        (certainty == Certainty::likely_lines && line.delimiter != '\t'))
      return false;
    const auto [alike, unlike] = line.agreement();
    const bool tabbed = line.delimiter == '\t' && line.ahead == 0;
    return count_filled(line.record.cells) > 1 && alike > (tabbed ? 0 : 1) && unlike == 0;
  });
}

// Spreadsheets add empty columns at the right, which are dropped.
Cells names_of(const Candidate& line, const Columns& columns) {
  Cells names = line.record.cells;
  Cells texts(names.size());  // of the first rows, by column
  for (const Cells& row : line.rows()) {
    for (std::size_t i = 0; i < std::min(row.size(), names.size()); ++i) texts[i] += row[i];
  }
  while (is_blank(names.back()) && is_blank(texts[names.size() - 1])) names.pop_back();
  Json sample = Json::object();
  std::set<std::string> seen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    check_text(names[i]);
    names[i] =
        is_blank(names[i]) ? std::format("column {}", i + 1) : std::string(trimmed(names[i]));
    if (!seen.insert(names[i]).second)
      fail(ErrorCode::invalid, "two columns are named \"{:.100}\"", names[i]);
    append_member(sample, names[i], std::move(texts[i]));
  }
  columns.check_sample(sample);
  return names;
}

}  // namespace

void check_text(std::string_view text) {
  if (!is_utf8(text))
    fail(ErrorCode::malformed, "the row is not UTF-8 text; {}", spell_options(kNameTheEncoding));
}

Header take_header(Lines& lines, const Columns& columns, Certainty certainty) {
  std::vector<Candidate> head;
  while (head.size() < kHeadLines && lines.peek(head.size()) != nullptr)
    head.emplace_back(lines, columns, head.size());
  const std::optional<Candidate> line = find_header(head, certainty);
  if (!line) {
    if (certainty != Certainty::table && !looks_like_table(head, certainty)) return {};
    fail(ErrorCode::invalid,
         "no header with {} is in its first {} lines, which start with \"{:.200}\"; name the "
         "state's column with `column`, or give `input_format` lines if each line is a state",
         columns.named() ? "the column that you named" : "a column named state, text or context",
         kHeadLines, lines.peek()->text);
  }
  const std::string place = std::format("line {}", lines.peek(line->ahead)->number);
  Header header{at_place(place, [&] { return names_of(*line, columns); }), line->delimiter};
  if (const Line* under = lines.peek(line->ahead + line->record.lines))
    header.line_end = under->end_above;
  for (std::size_t taken = 0; taken < line->ahead + line->record.lines; ++taken) {
    const std::string text = lines.take().text;
    if (taken < line->ahead && !is_blank(text)) ++header.titles;
  }
  return header;
}

}  // namespace sayso
