#include <malloc.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <format>
#include <fstream>
#include <set>
#include <vector>

#include "base/system.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;

// The leading numbers in a kernel file. None if it is absent, or says "max" or -1 for no limit.
std::vector<Index> numbers_in(const fs::path& path) {
  std::ifstream file(path);
  std::vector<Index> numbers;
  for (Index number = 0; file >> number && number > 0;) numbers.push_back(number);
  return numbers;
}

// This process's control group and its ancestors, since a limit on any of them applies.
std::vector<fs::path> control_groups() {
  const fs::path root = "/sys/fs/cgroup";
  std::vector<fs::path> folders;
  std::ifstream file("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(file, id, ':') &&
                                           std::getline(file, controllers, ':') &&
                                           std::getline(file, group);) {
    folders.push_back(root / controllers);
    for (const fs::path& part : fs::path(group).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

// Two hardware threads of one core share its vector units, so they count once.
Index physical_cores() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return sysconf(_SC_NPROCESSORS_ONLN);
  std::set<std::string> cores;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (!CPU_ISSET(cpu, &allowed)) continue;
    std::string siblings = std::to_string(cpu);
    std::ifstream(
        std::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >>
        siblings;
    cores.insert(siblings);
  }
  return std::ssize(cores);
}

}  // namespace

int usable_cores() {
  Index cores = physical_cores();
  for (const fs::path& group : control_groups()) {
    std::vector<Index> quota = numbers_in(group / "cpu.max");  // time allowed, period
    for (const char* name : {"cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
      for (const Index number : numbers_in(group / name)) quota.push_back(number);
    }
    if (quota.size() == 2) cores = std::min(cores, ceil_div(quota[0], quota[1]));
  }
  return static_cast<int>(cores);
}

Index usable_memory() {
  Index bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& group : control_groups()) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      for (const Index limit : numbers_in(group / name)) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

void release_free_memory() {
  malloc_trim(0);
}

bool can_map_files() {
  return true;
}

}  // namespace sayso
