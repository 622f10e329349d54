#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// What unicode.cpp needs of Unicode's tables, which are utf8proc's or the browser's.
namespace sayso {

enum class NormalForm { nfc, nfd, folded_nfc };

bool is_mark(std::int32_t code);  // spacing or not

std::string to_normal_form(std::string_view text, NormalForm form);  // of valid UTF-8

}  // namespace sayso
