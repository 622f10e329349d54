#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace sayso {

// A fast, non-cryptographic 128-bit hash of a stream of bytes.
class Hasher {
 public:
  Hasher();
  Hasher& add(std::string_view bytes);
  [[nodiscard]] std::string digest() const;  // so far, in hexadecimal

 private:
  std::shared_ptr<void> state_;
};

}  // namespace sayso
