#include "runtime/prompt_media.h"

#include <utility>

#include "sayso/error.h"

namespace sayso {
namespace {

constexpr Token kFirstRow = kNoToken - 1;
constexpr std::size_t kLongestMark = 48;

}  // namespace

Token PromptMedia::add_row(const MediumRow& row) {
  rows.push_back(row);
  return kFirstRow - static_cast<Token>(rows.size() - 1);
}

const MediumRow* PromptMedia::row(Token token) const {
  const Index index = Index{kFirstRow} - token;
  return index >= 0 && index < std::ssize(rows) ? &rows[index] : nullptr;
}

Prompt PromptMedia::expand(const Prompt& prompt, Index most, const std::string& limited_by) const {
  Prompt expanded;
  for (const Prompt::Segment& segment : prompt.segments()) {
    std::string_view rest = segment.text;
    for (std::size_t at = rest.find('<'); at != std::string_view::npos; at = rest.find('<', at)) {
      const std::string_view start = rest.substr(at, kLongestMark);
      const auto found = meanings_.find(start.substr(0, start.find('>') + 1));
      if (found == meanings_.end()) {
        ++at;
        continue;
      }
      expanded.text(rest.substr(0, at)).append(found->second);
      rest.remove_prefix(std::exchange(at, 0) + found->first.size());
      if (const Index fewest = std::ssize(expanded.segments()) - 1; fewest > most)
        throw TooManyTokens("the prompt with its media", fewest, most, limited_by, false);
    }
    expanded.text(rest);
    if (segment.control != kNoToken) expanded.control(segment.control);
  }
  return expanded;
}

}  // namespace sayso
