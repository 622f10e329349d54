#pragma once

#include <vector>

#include "rows/lines.h"

// Delimited text. libcsv is not used, because after a stray quote it either stops or runs the
// following rows together, and one bad row must cost only itself.
namespace sayso {

// How a table is written down.
struct TableDialect {
  char delimiter = ',';
  std::string_view line_end = "\n";
  std::string_view mark = {};  // the encoding that its byte order mark names; UTF-8 if it has none
};

struct CsvRecord {
  std::vector<std::string> cells;
  std::size_t lines = 1;  // that it takes
  std::string fault = {};
};

// The record that starts this many lines ahead, which must exist. Nothing is taken from `lines`. A
// cell is quoted only if a closing quote ends it; other quotes are text.
CsvRecord peek_record(Lines& lines, std::size_t ahead, char delimiter);

// Appends a cell, in quotes if this or any common delimiter could split it.
void append_cell(std::string& line, std::string_view text, char delimiter);

// Text that a spreadsheet would not take for a formula. Numbers stay as they are.
std::string defused(std::string text);

}  // namespace sayso
