#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "base/types.h"

namespace sayso {

// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> environment(const std::string& name);

// $XDG_CACHE_HOME, or ~/.cache.
std::filesystem::path user_cache_folder();

// Physical cores in this process's affinity mask, capped by its control group's quota.
int usable_cores();

// Bytes of physical memory, capped by the control group's limit.
Index usable_memory();

bool can_map_files();

// Gives the allocator's free pages back to the system. Not in a browser, whose memory cannot
// shrink.
void release_free_memory();

inline double milliseconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

}  // namespace sayso
