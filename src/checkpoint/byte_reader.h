#pragma once

#include <cstring>
#include <string_view>
#include <utility>

#include "base/fail.h"
#include "base/stored.h"

namespace sayso {

// Reads little-endian fields from a file's header, and throws where the bytes run out.
class ByteReader {
 public:
  explicit ByteReader(StoredBytes bytes) : rest_(bytes) {}

  [[nodiscard]] StoredBytes rest() const { return rest_; }

  // The view is valid until the next read.
  std::string_view text(std::uint64_t size) {
    if (std::cmp_greater(size, rest_.size()))
      fail(ErrorCode::bad_model, "the file is cut off inside its header");
    const std::byte* taken = rest_.part(0, static_cast<Index>(size)).read();
    rest_ = rest_.from(size);
    return {reinterpret_cast<const char*>(taken), size};
  }

  // Both formats write text as a 64-bit length and the bytes.
  std::string_view sized_text() { return text(read<std::uint64_t>()); }

  template <class T>
  T read() {
    T value;
    std::memcpy(&value, text(sizeof value).data(), sizeof value);
    return value;
  }

 private:
  StoredBytes rest_;
};

}  // namespace sayso
