#pragma once

#include "rows/csv.h"
#include "rows/header.h"

namespace sayso {

enum class RowFormat { csv, tsv, jsonl, lines };
inline constexpr std::string_view kRowFormatNames[] = {"csv", "tsv", "jsonl", "lines"};

// The format that a file's extension stands for, if any.
std::optional<RowFormat> format_of(const std::filesystem::path& path);

struct Row {
  Index line = 0;
  Json fields;         // an object; a table's cells are strings
  std::string source;  // the line, if it was a JSON object
  State state;
  std::optional<Question> question;  // its own, in place of a workflow's
  std::string fault;                 // why it cannot be answered
};

// A table's row with "\n" for each line end in its cells.
Json with_line_feeds(Json cells);

// Streams the rows of a file or a pipe. A fault of the whole file throws; a row's is in the row.
class RowReader {
 public:
  struct Options {
    std::optional<RowFormat> format;   // by default from the extension, or else the first lines
    std::vector<std::string> columns;  // that make up the state
    std::string encoding;              // see Lines
  };

  struct Sheet {
    std::string csv;
  };

  RowReader(const std::filesystem::path& path, const Options& options,
            std::span<const Question> questions);
  RowReader(Sheet sheet, const Options& options, std::span<const Question> questions);

  std::optional<Row> next();  // passes over empty rows

  [[nodiscard]] RowFormat format() const { return format_; }
  [[nodiscard]] bool is_table() const {
    return format_ == RowFormat::csv || format_ == RowFormat::tsv;
  }
  [[nodiscard]] const Header& header() const { return header_; }
  // In which a spreadsheet will read an output as it read the input.
  [[nodiscard]] TableDialect dialect() const;
  [[nodiscard]] const Lines& lines() const { return lines_; }

 private:
  bool skip_blank_lines();
  void check_first_objects();
  void read_json(const std::string& text, Row& row) const;
  bool read_cells(Row& row);

  Lines lines_;
  Columns columns_;
  RowFormat format_ = RowFormat::lines;
  Header header_;
  bool needs_mark_;  // a BOM, without which a spreadsheet would not take an output for UTF-8
};

}  // namespace sayso
