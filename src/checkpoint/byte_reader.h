#pragma once

#include <cstring>
#include <string_view>

#include "base/fail.h"
#include "base/types.h"

namespace sayso {

// Reads little-endian fields from a file's header, and throws where the bytes run out.
class ByteReader {
 public:
  explicit ByteReader(Bytes bytes) : rest_(bytes) {}

  [[nodiscard]] Bytes rest() const { return rest_; }

  std::string_view text(std::uint64_t size) {
    if (size > rest_.size()) fail(ErrorCode::bad_model, "the file is cut off inside its header");
    const std::string_view taken(reinterpret_cast<const char*>(rest_.data()), size);
    rest_ = rest_.subspan(size);
    return taken;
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
  Bytes rest_;
};

// What lies past an offset, which is nothing if the offset is out of range.
inline Bytes bytes_from(Bytes bytes, std::uint64_t offset) {
  return offset < bytes.size() ? bytes.subspan(offset) : Bytes();
}

}  // namespace sayso
