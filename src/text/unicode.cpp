#include "text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <memory>

#include "base/fail.h"

namespace sayso {
namespace {

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

}  // namespace

std::int32_t pop_code_point(std::string_view& text) {
  std::int32_t code = -1;
  text.remove_prefix(std::max<Index>(1, utf8proc_iterate(bytes_of(text), std::ssize(text), &code)));
  return code;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (static_cast<unsigned char>(text.front()) < 0x80) {
      text.remove_prefix(1);
    } else if (pop_code_point(text) < 0) {
      return false;
    }
  }
  return true;
}

std::string_view first_character(std::string_view text) {
  std::string_view rest = text;
  pop_code_point(rest);
  return text.substr(0, text.size() - rest.size());
}

std::string to_nfc(std::string_view text) {
  utf8proc_uint8_t* composed = nullptr;
  const Index size = utf8proc_map(bytes_of(text), std::ssize(text), &composed,
                                  static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, decltype(&std::free)> owner(composed, std::free);
  if (size < 0) fail(ErrorCode::invalid, "cannot normalise the text: {}", utf8proc_errmsg(size));
  return {reinterpret_cast<const char*>(composed), static_cast<std::size_t>(size)};
}

Index display_width(std::string_view text) {
  Index width = 0;
  while (!text.empty()) width += utf8proc_charwidth(pop_code_point(text));
  return width;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace sayso
