#include "text/browser/bridge.h"
#include "text/unicode_data.h"

namespace sayso {

bool is_mark(std::int32_t code) {
  return browser_is_mark(code);
}

std::string to_normal_form(std::string_view text, NormalForm form) {
  return text_from_browser([&](std::size_t* size) {
    return browser_normalise(text.data(), text.size(), static_cast<int>(form), size);
  });
}

}  // namespace sayso
