#include "cli/config_file.h"

#include <toml++/toml.h>

#include <algorithm>

#include "base/fail.h"
#include "base/files.h"

namespace sayso::cli {
namespace {

std::string text_of(const toml::node& value, const std::string& key) {
  if (const auto* text = value.as_string()) return text->get();
  if (const auto* flag = value.as_boolean()) return std::format("{}", flag->get());
  if (const auto* integer = value.as_integer()) return std::format("{}", integer->get());
  if (const auto* number = value.as_floating_point()) return std::format("{:.15g}", number->get());
  fail(ErrorCode::invalid, "the config file's {} must be text, a number, true or false", key);
}

void add_table(const toml::table& table, const std::string& prefix, Config& config) {
  for (const auto& [name, value] : table) {
    std::string key = prefix + std::string(name.str());
    std::ranges::replace(key, '_', '-');
    if (const toml::table* inner = value.as_table()) {
      add_table(*inner, key + ".", config);
    } else if (const toml::array* items = value.as_array()) {
      for (const toml::node& item : *items) config[key].push_back(text_of(item, key));
    } else {
      config[key].push_back(text_of(value, key));
    }
  }
}

}  // namespace

Config read_config(const std::filesystem::path& path) {
  Config config;
  try {
    add_table(toml::parse(read_file(path)), "", config);
  } catch (const toml::parse_error& error) {
    fail(ErrorCode::malformed, "{}, line {}: not valid TOML: {}", path.string(),
         error.source().begin.line, error.description());
  }
  return config;
}

}  // namespace sayso::cli
