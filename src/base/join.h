#pragma once

#include <format>
#include <iterator>
#include <string>
#include <string_view>

namespace sayso {

// The items, formatted, with the separator between them. Emscripten's libc++ has no join_with.
std::string join(const auto& items, std::string_view separator) {
  std::string text;
  for (std::string_view gap; const auto& item : items) {
    std::format_to(std::back_inserter(text), "{}{}", gap, item);
    gap = separator;
  }
  return text;
}

}  // namespace sayso
