#include "sayso/error.h"

#include <format>

#include "base/join.h"

namespace sayso {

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
                        exact ? "" : "at least ", count, limit, limited_by)),
      count(count),
      limit(limit) {}

}  // namespace sayso
