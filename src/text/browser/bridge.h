#pragma once

#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>

// The browser's text functions: see web/tab/text.js. They give memory from malloc.
extern "C" {
bool browser_is_mark(int code);
char* browser_normalise(const char* text, std::size_t size, int form, std::size_t* new_size);
char* browser_pattern_problem(const char* pattern, std::size_t* size);
// Sets cuts[i] to 1 wherever a match starts or ends at byte i.
void browser_mark_cuts(const char* pattern, const char* text, std::size_t size, char* cuts);
}

namespace sayso {

// The text that `call(&size)` gives.
template <class Call>
std::string text_from_browser(const Call& call) {
  std::size_t size = 0;
  const std::unique_ptr<char, decltype(&std::free)> text(call(&size), std::free);
  if (!text) throw std::bad_alloc();
  return {text.get(), size};
}

}  // namespace sayso
