#pragma once

#include <format>
#include <utility>

#include "sayso/error.h"

namespace sayso {

// The library's messages name an option as Python and C++ do: `max_context`. In a program that has
// called spell_options_as_flags, this turns that into --max-context.
std::string spell_options(std::string_view message);
void spell_options_as_flags();
bool options_are_flags();

// Options are spelled in the format alone, since the arguments may be a user's text.
template <class... Args>
[[noreturn]] void fail(ErrorCode code, std::format_string<const Args&...> format,
                       const Args&... args) {
  throw Error(code, std::vformat(spell_options(format.get()), std::make_format_args(args...)));
}

// Runs `work`. If it throws, the message is prefixed with `place`, such as a file or a line.
template <class Work>
decltype(auto) at_place(const std::string& place, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::io) throw;  // its message already names the file
    throw Error(error.code(), place + ": " + error.what());
  }
}

inline Error cancellation() {
  return {ErrorCode::cancelled, "the request was cancelled"};
}

}  // namespace sayso
