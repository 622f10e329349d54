#include "text/bpe/splitter.h"
#include "base/fail.h"
#include "text/browser/bridge.h"

namespace sayso {

// Each thread is a worker with objects of its own, so what is kept here is the source.
Splitter::Splitter(std::string_view pattern) {
  const auto exact = std::make_shared<const std::string>(with_exact_spaces(pattern));
  const std::string problem = text_from_browser(
      [&](std::size_t* size) { return browser_pattern_problem(exact->c_str(), size); });
  if (!problem.empty()) {
    fail(ErrorCode::bad_model, "this browser cannot use the tokenizer's pattern: {}", problem);
  }
  pattern_ = exact;
}

std::vector<std::string_view> Splitter::split(const std::vector<std::string_view>& texts) const {
  const char* pattern = static_cast<const std::string*>(pattern_.get())->c_str();
  std::vector<std::string_view> parts;
  for (const std::string_view text : texts) {
    std::string cuts(text.size(), 0);
    cuts.push_back(1);
    browser_mark_cuts(pattern, text.data(), text.size(), cuts.data());
    for (std::size_t start = 0; start < text.size(); start += parts.back().size()) {
      parts.push_back(text.substr(start, cuts.find(1, start + 1) - start));
    }
  }
  return parts;
}

}  // namespace sayso
