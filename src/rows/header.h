#pragma once

#include "rows/columns.h"
#include "rows/lines.h"

namespace sayso {

struct Header {
  std::vector<std::string> names;  // none if the lines are no table
  char delimiter = ',';
  std::string_view line_end = "\n";
  Index titles = 0;  // lines above it that had any text
};

// What is known of the lines beforehand.
enum class Certainty { table, none, likely_lines };

// Finds a table's header in the first lines, and takes it and what lies above it. Throws if the
// lines are a table, or look like one, whose header or state is not clear.
Header take_header(Lines& lines, const Columns& columns, Certainty certainty);

// Throws unless a row's text is UTF-8.
void check_text(std::string_view text);

}  // namespace sayso
