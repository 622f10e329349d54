#include <algorithm>
#include <thread>

#include "base/system.h"

namespace sayso {

// A browser counts hardware threads and slow cores too, and each thread is a whole worker.
int usable_cores() {
  return static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, 8U));
}

Index usable_memory() {
  return Index{4} << 30;  // the module's MAXIMUM_MEMORY
}

// Emscripten's mmap would copy the whole file into that memory.
bool can_map_files() {
  return false;
}

}  // namespace sayso
