#pragma once

#include <filesystem>
#include <memory>

#include "base/types.h"

namespace sayso {

// A range of the address space: zeroed memory, or a file. Pages cost nothing until they are
// touched.
class Mapping {
 public:
  Mapping() = default;
  static Mapping zeroed(Index size);
  static Mapping of_file(const std::filesystem::path& path);  // read-only

  template <class T = std::byte>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(start_.get());
  }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Bytes bytes() const { return {data(), static_cast<std::size_t>(size_)}; }

  // For a file: drops its pages from this process's resident set. Reading faults them back in.
  void let_go() const;

 private:
  Mapping(void* start, Index size);

  std::shared_ptr<void> start_;
  Index size_ = 0;
};

}  // namespace sayso
