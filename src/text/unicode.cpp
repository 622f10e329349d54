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

// Normalising sorts each run of marks in quadratic time. No writing system has more than a few.
void check_marks(std::string_view text) {
  constexpr int kLongestRun = 256;
  for (int run = 0; !text.empty();) {
    const utf8proc_category_t category = utf8proc_category(pop_code_point(text));
    run = category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ? run + 1 : 0;
    if (run > kLongestRun) {
      fail(ErrorCode::invalid, "the text has more than {} combining marks in a row", kLongestRun);
    }
  }
}

std::string mapped(std::string_view text, int options) {
  check_marks(text);
  utf8proc_uint8_t* result = nullptr;
  const Index size = utf8proc_map(bytes_of(text), std::ssize(text), &result,
                                  static_cast<utf8proc_option_t>(UTF8PROC_STABLE | options));
  const std::unique_ptr<void, decltype(&std::free)> owner(result, std::free);
  if (size < 0) fail(ErrorCode::invalid, "cannot normalise the text: {}", utf8proc_errmsg(size));
  return {reinterpret_cast<const char*>(result), static_cast<std::size_t>(size)};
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

std::string decode_text(std::string_view contents, std::string_view name) {
  if (!is_utf8(contents) || contents.find('\0') != std::string_view::npos) {
    fail(ErrorCode::malformed, "{} is not UTF-8 text; save it as UTF-8", name);
  }
  if (contents.starts_with("\uFEFF")) contents.remove_prefix(3);
  return replace_all(replace_all(contents, "\r\n", "\n"), "\r", "\n");
}

std::string_view first_character(std::string_view text) {
  std::string_view rest = text;
  pop_code_point(rest);
  return text.substr(0, text.size() - rest.size());
}

void append_code_point(std::string& text, std::int32_t code) {
  utf8proc_uint8_t encoded[4];
  text.append(encoded, encoded + utf8proc_encode_char(code, encoded));
}

bool is_space(std::int32_t code) {
  if (code <= 0x85) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85;
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP;
}

std::string to_nfd(std::string_view text) {
  return mapped(text, UTF8PROC_DECOMPOSE);
}

std::string to_nfc(std::string_view text) {
  return mapped(text, UTF8PROC_COMPOSE);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string comparable(std::string_view text) {
  return mapped(trimmed(text), UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
}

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

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

std::string ascii_lowered(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lowered;
}

Index count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

Index display_width(std::string_view text) {
  Index width = 0;
  while (!text.empty()) width += utf8proc_charwidth(pop_code_point(text));
  return width;
}

std::string_view take_until(std::string_view& text, char end) {
  const std::string_view taken = text.substr(0, text.find(end));
  text.remove_prefix(std::min(text.size(), taken.size() + 1));
  return taken;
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
