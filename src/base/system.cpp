#include "base/system.h"

#include <cstdlib>

namespace sayso {

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::filesystem::path user_cache_folder() {
  return environment("XDG_CACHE_HOME").value_or(environment("HOME").value_or(".") + "/.cache");
}

}  // namespace sayso
