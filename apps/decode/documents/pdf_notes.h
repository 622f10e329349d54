#pragma once

#include <vector>

#include "decode/extract.h"

namespace sayso::decode {

// For each page, lines for what its text layer lacks: comments, struck words and check boxes.
std::vector<std::string> read_pdf_notes(std::string_view bytes, Extract& out);

}  // namespace sayso::decode
