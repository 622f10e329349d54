#include "decode/documents/document.h"

#include <map>

#include "base/fail.h"
#include "base/join.h"

namespace sayso::decode {

void decode(std::string_view format, std::string_view bytes, Extract& out) {
  if (format.starts_with(kSheetFormat))
    return read_sheet_as_csv(bytes, format.substr(kSheetFormat.size()), out);
  const std::map<std::string_view, void (*)(std::string_view, Extract&)> readers = {
      {".docx", read_docx}, {".pptx", read_pptx}, {".xlsx", read_xlsx}, {".pdf", read_pdf}};
  readers.at(format)(bytes, out);
  if (!out.is_empty() || out.unread().empty()) return;
  const bool sees = out.order.most_pictures > 0;
  fail(sees ? ErrorCode::invalid : ErrorCode::unavailable, "it has no text, and {}. Not read: {}",
       sees ? "only a PDF's pages are shown to the model" : "this model reads text only",
       join(out.unread(), ", "));
}

}  // namespace sayso::decode
