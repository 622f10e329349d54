#include <map>
#include <set>

#include "base/fail.h"
#include "base/join.h"
#include "decode/documents/number_formats.h"
#include "decode/documents/package.h"
#include "text/unicode.h"

namespace sayso::decode {
namespace {

// From 0, for a reference such as "AB12".
Index column_of(std::string_view reference) {
  Index column = 0;
  for (const char c : reference.substr(0, 3))
    column = c >= 'A' && c <= 'Z' ? column * 26 + (c - 'A' + 1) : column;
  return column - 1;
}

// A page's header or footer without its codes, which start with & and set fonts and places. A part
// that counts pages says nothing here, and is dropped.
std::string without_codes(std::string_view coded) {
  std::string text(take_until(coded, '&'));
  std::size_t part = 0;  // where the left, the middle or the right one starts
  bool counts_pages = false;
  while (!coded.empty()) {
    const char code = coded.front();
    coded.remove_prefix(1);
    if (code == '&') text += '&';
    if (code == '"') take_until(coded, '"');
    if (code == 'K') coded.remove_prefix(std::min<std::size_t>(6, coded.size()));  // a colour
    if (code >= '0' && code <= '9')
      coded.remove_prefix(std::min(coded.find_first_not_of("0123456789"), coded.size()));
    if (code == 'L' || code == 'C' || code == 'R') part = (text += '\n').size();
    counts_pages = code == 'P' || (counts_pages && code != 'L' && code != 'C' && code != 'R');
    text += take_until(coded, '&');
    if (counts_pages) text.resize(part);
  }
  return text;
}

class Workbook {
 public:
  Workbook(std::string_view bytes, Extract& out, Index most_expanded = Package::kMostExpanded)
      : package_(bytes, most_expanded), out_(out) {
    const auto [part, workbook] = package_.main("workbook");
    from_1904_ = workbook.child("workbookPr").attribute("date1904").as_bool();
    stale_ = workbook.child("calcPr").attribute("fullCalcOnLoad").as_bool();
    const std::vector<Package::Link> links = package_.links(part);
    for (const Package::Link& link : links) {
      if (link.type == "styles") read_formats(package_.open(link.part));
      if (link.type != "sharedStrings") continue;
      for (const pugi::xml_node item : package_.open(link.part).children("si"))
        strings_.push_back(text_under(item, out_));
    }
    for (const pugi::xml_node sheet : workbook.child("sheets").children("sheet")) {
      sheets_.push_back(
          {sheet.attribute("name").value(), linked_part(sheet, links),
           sheet.attribute("state").as_string("visible") != std::string_view("visible")});
    }
  }

  void read() {
    for (const auto& [name, part, hidden] : sheets_) {
      out_.add_heading(std::format("Sheet {}{}:", name, hidden ? " (hidden)" : ""));
      read_sheet(part);
    }
  }

  // The sheet of this name, or without one, the only visible sheet that has cells.
  std::string as_csv(std::string_view wanted) {
    std::vector<std::string> names;
    std::vector<std::string> tables;
    for (const auto& [name, part, hidden] : sheets_) {
      names.push_back(std::format("\"{}\"", name));
      if (wanted.empty() ? hidden : comparable(name) != comparable(wanted)) continue;
      tables.push_back(csv_of(package_.open(part)));
      if (wanted.empty() && tables.back().empty()) tables.pop_back();
    }
    if (tables.size() > 1 || (tables.empty() && !wanted.empty()))
      fail(ErrorCode::invalid, "its sheets are {}; name one with `sheet`", join(names, ", "));
    return tables.empty() ? "" : std::move(tables.front());
  }

 private:
  struct Sheet {
    std::string name;
    std::string part;
    bool hidden;
  };
  using Cells = std::vector<std::pair<Index, std::string>>;  // by column, without the blank ones

  void read_formats(pugi::xml_node styles) {
    std::map<int, std::string_view> codes;
    for (const pugi::xml_node format : styles.child("numFmts"))
      codes[format.attribute("numFmtId").as_int()] = format.attribute("formatCode").value();
    for (const pugi::xml_node style : styles.child("cellXfs").children("xf")) {
      const int id = style.attribute("numFmtId").as_int();
      formats_.emplace_back(id, codes[id]);
    }
  }

  [[nodiscard]] std::string text_in(pugi::xml_node cell) const {
    const std::string_view type = cell.attribute("t").as_string("n");
    const pugi::xml_text value = cell.child("v").text();
    if (type == "inlineStr") return text_under(cell.child("is"), out_);
    if (value.empty() || (stale_ && cell.child("f") && value.get() == std::string_view("0"))) {
      if (!cell.child("f") || type == "str") return "";
      out_.pass_over("the results of formulas that were saved without one");
      return std::string("=") + cell.child_value("f");
    }
    if (type == "s") return strings_.at(value.as_uint());
    if (type == "b") return value.as_bool() ? "TRUE" : "FALSE";
    if (type != "n") return value.get();
    const std::size_t style = cell.attribute("s").as_uint();
    return (style < formats_.size() ? formats_[style] : NumberFormat(0, ""))
        .show(value.as_double(), from_1904_);
  }

  [[nodiscard]] Cells cells_of(pugi::xml_node row) const {
    Cells cells;
    Index column = -1;
    for (const pugi::xml_node cell : row.children("c")) {
      column = std::max(column + 1, column_of(cell.attribute("r").value()));
      if (std::string text = replace_all(text_in(cell), "_x000D_", ""); !is_blank(text))
        cells.emplace_back(column, std::move(text));
    }
    return cells;
  }

  // Empty rows keep their places, so that a line's number is usually its row's.
  [[nodiscard]] std::string csv_of(pugi::xml_node sheet) const {
    constexpr Index kMostRows = 1 << 20;  // that Excel has
    std::vector<Cells> rows;
    Index width = 0;
    for (const pugi::xml_node row : sheet.child("sheetData").children("row")) {
      Cells cells = cells_of(row);
      if (cells.empty()) continue;
      width = std::max(width, cells.back().first + 1);
      rows.resize(
          std::max(std::ssize(rows), std::min<Index>(row.attribute("r").as_int() - 1, kMostRows)));
      rows.push_back(std::move(cells));
    }
    std::string csv;
    for (const Cells& cells : rows) {
      Index at = 0;
      for (const auto& [column, text] : cells) {
        csv.append(column - std::exchange(at, column), ',');
        csv += '"' + replace_all(text, "\"", "\"\"") + '"';
      }
      csv.append(cells.empty() ? 0 : width - 1 - at, ',') += '\n';
    }
    return csv;
  }

  // Empty cells keep their places, so that columns line up.
  void read_row(pugi::xml_node row) {
    std::string line;
    Index written = 0;
    for (const auto& [column, text] : cells_of(row)) {
      for (; written < column; ++written) line += " |";
      line += std::format(" {} |", trimmed(replace_all(text, "\n", " ")));
      ++written;
      out_.check_room(std::ssize(line) / 4);
    }
    if (!line.empty())
      out_.add_lines("|" + line + (row.attribute("hidden").as_bool() ? " (hidden)" : ""));
  }

  void read_sheet(const std::string& part) {
    const pugi::xml_node sheet = package_.open(part);
    for (const pugi::xml_node row : sheet.child("sheetData").children("row")) read_row(row);
    std::set<std::string> margins;  // first, odd and even pages often have the same
    for (const pugi::xml_node margin : sheet.child("headerFooter")) {
      const auto [text, added] = margins.emplace(trimmed(without_codes(margin.text().get())));
      if (added && !text->empty()) out_.add_lines("Page margin: " + replace_all(*text, "\n", " "));
    }
    for (const Package::Link& link : package_.links(part)) {
      if (link.type == "drawing") out_.add_lines(text_under(package_.open(link.part), out_));
      if (link.type != "comments") continue;
      for (const pugi::xml_node note : package_.open(link.part).child("commentList")) {
        out_.add_lines(std::format("Comment on {}: {}", note.attribute("ref").value(),
                                   text_under(note, out_)));
      }
    }
  }

  Package package_;
  Extract& out_;
  bool from_1904_ = false;
  bool stale_ = false;  // its writer gave formulas a result of 0, for Excel to replace
  std::vector<Sheet> sheets_;
  std::vector<std::string> strings_;
  std::vector<NumberFormat> formats_;  // by style
};

}  // namespace

void read_xlsx(std::string_view bytes, Extract& out) {
  Workbook(bytes, out).read();
}

void read_sheet_as_csv(std::string_view bytes, std::string_view name, Extract& out) {
  constexpr Index kMostExpanded = 96 << 20;  // its tree then still fits in a decoder's gigabyte
  write_record(Record::Type::text, Workbook(bytes, out, kMostExpanded).as_csv(name));
}

}  // namespace sayso::decode
