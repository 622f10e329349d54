#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace sayso::cli {

// A TOML file's values as text, by "key" or "table.key". Underscores in keys become dashes.
using Config = std::map<std::string, std::vector<std::string>>;

Config read_config(const std::filesystem::path& path);

}  // namespace sayso::cli
