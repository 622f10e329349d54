#pragma once

#include <fmt/core.h>

#include <utility>

#include "sayso/error.h"

namespace sayso {

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(code, fmt::format(format, std::forward<Args>(args)...));
}

inline Error cancellation() {
  return {ErrorCode::cancelled, "the request was cancelled"};
}

}  // namespace sayso
