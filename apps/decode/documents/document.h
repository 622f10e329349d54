#pragma once

#include "decode/extract.h"

namespace sayso::decode {

void read_docx(std::string_view bytes, Extract& out);
void read_pptx(std::string_view bytes, Extract& out);
void read_xlsx(std::string_view bytes, Extract& out);
void read_sheet_as_csv(std::string_view bytes, std::string_view name, Extract& out);
void read_pdf(std::string_view bytes, Extract& out);

}  // namespace sayso::decode
