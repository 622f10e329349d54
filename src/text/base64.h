#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sayso {

// Nothing if it is not base64. Line ends are skipped, and the padding may be missing.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace sayso
