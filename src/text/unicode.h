#pragma once

#include <string>
#include <string_view>

#include "base/types.h"

namespace sayso {

bool is_utf8(std::string_view text);

// A text file's contents without a byte order mark, and with \n for line ends. Throws, naming the
// file, unless they are UTF-8.
std::string decode_text(std::string_view contents, std::string_view name);

// The first character of `text`, or its first byte if that starts none.
std::string_view first_character(std::string_view text);

// Takes the first character off `text` and returns its code point, which is -1 for a stray byte.
std::int32_t pop_code_point(std::string_view& text);

void append_code_point(std::string& text, std::int32_t code);

// Whether it has Unicode's White_Space property.
bool is_space(std::int32_t code);
bool is_only_spaces(std::string_view text);

// Text in NFC without its spaces, but for one wherever they part ASCII letters or digits.
std::string without_spacing(std::string_view text);

// The runs of letters, and perhaps digits, in lower case and with a space around each.
std::string spaced_words(std::string_view text, bool with_digits);
// Whether the text has any of these phrases, which must be in spaced_words' form.
bool has_any_of(std::string_view text, std::span<const std::string> phrases);

std::string to_nfc(std::string_view text);
std::string to_nfd(std::string_view text);

// Text without surrounding blanks and with its case folded, for comparing what people typed.
std::string comparable(std::string_view text);

// Like comparable(), but also without any spacing or punctuation.
std::string bare_words(std::string_view text);

std::string_view trimmed(std::string_view text);
bool is_blank(std::string_view text);

std::string ascii_lowered(std::string_view text);

Index count_characters(std::string_view text);

// The width of text on a terminal.
Index display_width(std::string_view text);

// Takes what comes before `end` off the text, and `end` too if it is there.
std::string_view take_until(std::string_view& text, char end);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

}  // namespace sayso
