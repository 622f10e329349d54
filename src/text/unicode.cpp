#include "text/unicode.h"

#include <algorithm>
#include <bit>

#include "base/fail.h"
#include "text/unicode_data.h"

namespace sayso {
namespace {

// The least code point that takes this many bytes.
constexpr std::int32_t kLeastCode[] = {0, 0, 0x80, 0x800, 0x10000};

// Normalising sorts each run of combining marks in quadratic time. Real text has only a few.
std::string normalised(std::string_view text, NormalForm form) {
  constexpr int kLongestRun = 256;
  int run = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::int32_t code = pop_code_point(rest);
    if (code < 0) fail(ErrorCode::invalid, "cannot normalise the text: it is not valid UTF-8");
    run = code >= 0x80 && is_mark(code) ? run + 1 : 0;
    if (run > kLongestRun) {
      fail(ErrorCode::invalid, "the text has more than {} combining marks in a row", kLongestRun);
    }
  }
  return to_normal_form(text, form);
}

}  // namespace

std::int32_t pop_code_point(std::string_view& text) {
  if (text.empty()) return -1;
  const auto lead = static_cast<unsigned char>(text.front());
  const int size = std::countl_one(lead);
  text.remove_prefix(1);
  if (size == 0) return lead;
  if (size == 1 || size > 4 || size - 1 > std::ssize(text)) return -1;
  std::int32_t code = lead & 0x7F >> size;
  for (const char byte : text.substr(0, size - 1)) {
    if ((byte & 0xC0) != 0x80) return -1;
    code = code << 6 | (byte & 0x3F);
  }
  if (code < kLeastCode[size] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return -1;
  text.remove_prefix(size - 1);
  return code;
}

void append_code_point(std::string& text, std::int32_t code) {
  if (code < 0) return;
  int size = 4;
  while (code < kLeastCode[size]) --size;
  text += static_cast<char>(size == 1 ? code : 0xF00 >> size | code >> 6 * (size - 1));
  for (int left = size - 2; left >= 0; --left) {
    text += static_cast<char>(0x80 | (code >> 6 * left & 0x3F));
  }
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
  if (!is_utf8(contents) || contents.contains('\0')) {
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

std::string to_nfd(std::string_view text) {
  return normalised(text, NormalForm::nfd);
}

std::string to_nfc(std::string_view text) {
  return normalised(text, NormalForm::nfc);
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string comparable(std::string_view text) {
  return normalised(trimmed(text), NormalForm::folded_nfc);
}

bool is_blank(std::string_view text) {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

bool is_space(std::int32_t code) {
  constexpr std::int32_t kOthers[] = {0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000};
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r');
  return (code >= 0x2000 && code <= 0x200A) || std::ranges::contains(kOthers, code);
}

std::string spaced_words(std::string_view text, bool with_digits) {
  std::string words = " ";
  while (!text.empty()) {
    const std::int32_t code = pop_code_point(text);
    const bool punctuation = code >= 0x2000 && code < 0x20D0;  // dashes, quotes, currencies
    if (code < 128 ? std::isalpha(code) != 0 || (with_digits && std::isdigit(code) != 0)
                   : !punctuation) {
      append_code_point(words, code < 128 ? std::tolower(code) : code);
    } else if (words.back() != ' ') {
      words += ' ';
    }
  }
  return words.ends_with(' ') ? words : words + ' ';
}

bool has_any_of(std::string_view text, std::span<const std::string> phrases) {
  const std::string words = spaced_words(text, true);
  return std::ranges::any_of(
      phrases, [&](const std::string& one) { return words.contains(" " + one + " "); });
}

bool is_only_spaces(std::string_view text) {
  while (!text.empty()) {
    const std::int32_t code = pop_code_point(text);
    if (!is_space(code) && code != 0x200B && code != 0xFEFF) return false;  // those have no width
  }
  return true;
}

std::string without_spacing(std::string_view text) {
  const auto is_word = [](std::int32_t code) {
    return code >= 0 && code < 0x80 && std::isalnum(code) != 0;
  };
  const std::string composed = to_nfc(text);
  std::string out;
  std::int32_t last = -1;
  bool gap = false;
  for (std::string_view rest = composed; !rest.empty();) {
    const std::int32_t code = pop_code_point(rest);
    if (!is_space(code)) {
      if (gap && is_word(last) && is_word(code)) out += ' ';
      append_code_point(out, last = code);
    }
    gap = is_space(code);
  }
  return out;
}

std::string ascii_lowered(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lowered;
}

Index count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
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
