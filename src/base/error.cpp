#include "sayso/error.h"

#include <algorithm>

#include "base/fail.h"
#include "base/join.h"

namespace sayso {
namespace {

bool as_flags = false;  // set before any thread starts

}  // namespace

void spell_options_as_flags() {
  as_flags = true;
}

bool options_are_flags() {
  return as_flags;
}

std::string spell_options(std::string_view message) {
  std::string text(message);
  for (std::size_t at = 0; as_flags && (at = text.find('`', at)) != std::string::npos; ++at) {
    const std::size_t end = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + 1);
    if (end == std::string::npos || text[end] != '`') continue;
    std::replace(&text[at], &text[end], '_', '-');
    text.erase(end, 1).replace(at, 1, "--");
  }
  return text;
}

FieldError::FieldError(std::vector<std::string> location, const std::string& problem,
                       std::string kind)
    : Error(ErrorCode::invalid, location.empty()
                                    ? "the request " + problem
                                    : std::format("{:.200}: {}", join(location, "."), problem)),
      location(std::move(location)),
      problem(problem),
      kind(std::move(kind)) {}

TooManyTokens::TooManyTokens(const std::string& what, std::ptrdiff_t count, std::ptrdiff_t limit,
                             const std::string& limited_by, bool exact)
    : Error(ErrorCode::too_many_tokens,
            std::format("{} has {}{} tokens, and the limit is {}, set by {}", what,
                        exact ? "" : "at least ", count, limit, spell_options(limited_by))),
      count(count),
      limit(limit) {}

}  // namespace sayso
