#include "text/base64.h"

#include <openssl/evp.h>

#include "base/types.h"

namespace sayso {

std::optional<std::string> from_base64(std::string_view text) {
  std::string digits(text);
  std::erase_if(digits, [](char c) { return c == '\n' || c == '\r'; });
  const std::size_t count = digits.find_last_not_of('=') + 1;
  digits.resize(round_up(static_cast<Index>(count), 4), '=');
  std::string bytes(digits.size() / 4 * 3, '\0');
  if (count % 4 == 1 || digits.find('=') < count ||
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()),
                      static_cast<int>(digits.size())) != std::ssize(bytes)) {
    return std::nullopt;
  }
  bytes.resize(count * 3 / 4);
  return bytes;
}

}  // namespace sayso
