#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>

#include "base/memory.h"

namespace sayso {

class PieceReader;

// A view of bytes that lie in memory, or in a file that is read piece by piece.
class StoredBytes {
 public:
  StoredBytes() = default;
  StoredBytes(Bytes bytes) : memory_(bytes.data()), size_(std::ssize(bytes)) {}
  StoredBytes(PieceReader& file, Index size) : file_(&file), size_(size) {}

  [[nodiscard]] Index size() const { return size_; }

  [[nodiscard]] StoredBytes part(Index first, Index count) const {
    StoredBytes part = *this;
    part.start_ += first;
    part.size_ = count;
    return part;
  }

  // What lies past an offset, which is nothing if the offset is out of range.
  [[nodiscard]] StoredBytes from(std::uint64_t offset) const {
    const auto first = static_cast<Index>(std::min<std::uint64_t>(offset, size_));
    return part(first, size_ - first);
  }

  // The pointer is valid until this thread's next read.
  [[nodiscard]] const std::byte* read() const {
    return file_ == nullptr ? memory_ + start_ : read_from_file();
  }
  void copy_to(std::byte* out) const;

 private:
  [[nodiscard]] const std::byte* read_from_file() const;

  const std::byte* memory_ = nullptr;
  PieceReader* file_ = nullptr;
  Index start_ = 0;
  Index size_ = 0;
};

// A file that may be larger than memory. It or a copy of it must outlive the views of its bytes.
class StoredFile {
 public:
  StoredFile(const std::filesystem::path& path, bool mapped);

  [[nodiscard]] StoredBytes bytes() const { return bytes_; }
  [[nodiscard]] Index size() const { return bytes_.size(); }
  void let_go() const { mapping_.let_go(); }

 private:
  Mapping mapping_;
  std::shared_ptr<PieceReader> pieces_;
  StoredBytes bytes_;
};

}  // namespace sayso
