#include "rows/csv.h"

#include <algorithm>

#include "text/unicode.h"

namespace sayso {
namespace {

// Appends a line's share of a quoted cell, and takes it off `rest`. Returns whether the cell
// closed.
bool read_quoted(std::string_view& rest, std::string& cell) {
  while (true) {
    const std::size_t quote = rest.find('"');
    cell += rest.substr(0, quote);
    if (quote == std::string_view::npos) return false;
    rest.remove_prefix(quote + 1);
    if (!rest.starts_with('"')) return true;
    cell += '"';
    rest.remove_prefix(1);
  }
}

std::string_view after_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

// With either decimal mark, as in -1,234.5, +2e-3 and -7%. A lone sign is no formula either.
bool is_signed_number(std::string_view text) {
  const auto skip = [&](std::string_view any, std::size_t most = SIZE_MAX) {
    const std::size_t count = std::min({text.find_first_not_of(any), text.size(), most});
    text.remove_prefix(count);
    return count > 0;
  };
  if (!skip("+-", 1)) return false;
  if (skip("0123456789.,") && skip("eE", 1)) {
    skip("+-", 1);
    if (!skip("0123456789")) return false;
  }
  return text.empty() || text == "%";
}

}  // namespace

CsvRecord peek_record(Lines& lines, std::size_t ahead, char delimiter) {
  constexpr std::size_t kMostLines = 1 << 17;
  const auto unclosed = [&] {
    return CsvRecord{
        {lines.peek(ahead)->text}, 1, "a quote opens a cell and is not closed at its end"};
  };
  CsvRecord record;
  std::string_view rest = lines.peek(ahead)->text;
  for (Index bytes = 0;; rest.remove_prefix(1)) {
    std::string& cell = record.cells.emplace_back();
    std::string_view inside = after_spaces(rest);
    bool quoted = inside.starts_with('"');
    if (quoted) {
      const std::size_t first_line = record.lines;
      for (inside.remove_prefix(1); !read_quoted(inside, cell);) {
        const Line* next = lines.peek(ahead + record.lines++);
        if (next == nullptr || next->cut || record.lines > kMostLines ||
            (bytes += std::ssize(next->text)) > kLongestRow) {
          return unclosed();
        }
        cell += next->end_above;
        inside = next->text;
      }
      // TSV is often written without quoting, so lines with tabs are rows and not part of a cell.
      if (delimiter == '\t' && cell.find('\t', cell.find_first_of("\r\n")) != std::string::npos)
        return unclosed();
      inside = after_spaces(inside);
      quoted = inside.empty() || inside.front() == delimiter;
      if (!quoted && record.lines > first_line) return unclosed();
    }
    if (!quoted) cell = rest.substr(0, rest.find(delimiter));
    rest = quoted ? inside : rest.substr(cell.size());
    if (rest.empty()) return record;
  }
}

void append_cell(std::string& line, std::string_view text, char delimiter) {
  if (text.find_first_of("\",;\t\r\n") == std::string_view::npos && !text.contains(delimiter)) {
    line += text;
  } else {
    line.append("\"").append(replace_all(text, "\"", "\"\"")).append("\"");
  }
}

std::string defused(std::string text) {
  if (is_signed_number(trimmed(text))) return text;
  const std::string_view start =
      std::string_view(text).substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  for (const std::string_view sign : {"=", "+", "-", "@", "＝", "＋", "－", "＠"}) {
    if (start.starts_with(sign)) return "'" + text;
  }
  return text;
}

}  // namespace sayso
