#pragma once

#include <format>
#include <utility>

#include "sayso/error.h"

namespace sayso {

template <class... Args>
[[noreturn]] void fail(ErrorCode code, std::format_string<Args...> format, Args&&... args) {
  throw Error(code, std::format(format, std::forward<Args>(args)...));
}

inline Error cancellation() {
  return {ErrorCode::cancelled, "the request was cancelled"};
}

}  // namespace sayso
