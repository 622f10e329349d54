#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "text/unicode.h"

namespace sayso {

// The pre-tokenizer: cuts UTF-8 text at both ends of every match of a regex. No text is dropped.
class Splitter {
 public:
  explicit Splitter(std::string_view pattern);

  [[nodiscard]] std::vector<std::string_view> split(
      const std::vector<std::string_view>& texts) const;

 private:
  // These patterns were written for a regex engine whose \s is exactly Unicode's White_Space.
  // PCRE2's also takes U+180E, and a browser's takes U+FEFF but not U+0085.
  static std::string with_exact_spaces(std::string_view pattern) {
    return replace_all(replace_all(pattern, R"(\s)", R"(\p{White_Space})"), R"(\S)",
                       R"(\P{White_Space})");
  }

  std::shared_ptr<const void> pattern_;  // as the platform's engine wants it
};

}  // namespace sayso
