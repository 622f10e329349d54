#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "base/fail.h"
#include "text/unicode.h"
#include "text/unicode_data.h"

namespace sayso {

bool is_mark(std::int32_t code) {
  const utf8proc_category_t category = utf8proc_category(code);
  return category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC;
}

std::string to_normal_form(std::string_view text, NormalForm form) {
  const int options = UTF8PROC_STABLE |
                      (form == NormalForm::nfd ? UTF8PROC_DECOMPOSE : UTF8PROC_COMPOSE) |
                      (form == NormalForm::folded_nfc ? UTF8PROC_CASEFOLD : 0);
  utf8proc_uint8_t* result = nullptr;
  const Index size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &result, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, decltype(&std::free)> owner(result, std::free);
  if (size < 0) fail(ErrorCode::invalid, "cannot normalise the text: {}", utf8proc_errmsg(size));
  return {reinterpret_cast<const char*>(result), static_cast<std::size_t>(size)};
}

// Nothing that runs in a browser calls the rest.

std::string bare_words(std::string_view text) {
  const std::string folded = comparable(text);
  std::string words;
  for (std::string_view rest = folded; !rest.empty();) {
    const std::int32_t code = pop_code_point(rest);
    const char group = *utf8proc_category_string(code);
    if (group == 'S' ? code >= 0x80 : group != 'P' && group != 'Z' && group != 'C')
      append_code_point(words, code);
  }
  return words;
}

Index display_width(std::string_view text) {
  Index width = 0;
  while (!text.empty()) width += utf8proc_charwidth(pop_code_point(text));
  return width;
}

}  // namespace sayso
