#pragma once

#include <map>
#include <string_view>

namespace sayso::server {

// The files that CMake has put in the binary, by their names.
const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace sayso::server
