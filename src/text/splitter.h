#pragma once

#include <memory>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;

namespace sayso {

// Cuts UTF-8 text at both ends of every match of a pattern. No text is dropped.
class Splitter {
 public:
  explicit Splitter(std::string_view pattern);

  [[nodiscard]] std::vector<std::string_view> split(
      const std::vector<std::string_view>& texts) const;

 private:
  std::shared_ptr<pcre2_real_code_8> code_;
};

}  // namespace sayso
