#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/memory.h"

namespace sayso {

// Named blocks of prepared weights, kept in one file between starts and mapped from there.
class WeightCache {
 public:
  WeightCache() = default;  // in memory only

  // Opens the file if it is whole and was made for `identity`. Otherwise starts empty.
  WeightCache(std::filesystem::path file, std::string_view identity, int threads);

  // The block of this name, aligned to 64 bytes. If it is new, `fill` gets it first, zeroed.
  const std::byte* get(std::string_view name, Index size,
                       const std::function<void(std::byte*)>& fill);

  std::function<void()> after_fill = [] {};

  // If set, get() only reports each block's name and size to it, and returns null. That measures a
  // model's memory without packing it.
  std::function<void(std::string_view, Index)> only_note;

  [[nodiscard]] bool empty() const { return blocks_.empty(); }

  // Writes the file if any block is new, and returns whether it did.
  bool save();

 private:
  bool load(int threads);

  std::filesystem::path file_;
  std::uint64_t identity_ = 0;
  std::map<std::uint64_t, Bytes> blocks_;  // by the hash of the name
  std::vector<Mapping> memory_;
  bool changed_ = false;
};

}  // namespace sayso
