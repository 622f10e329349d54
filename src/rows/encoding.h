#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace sayso {

inline constexpr std::string_view kUtf8 = "UTF-8";
inline constexpr std::string_view kNameTheEncoding =
    "name the file's encoding with `encoding`, such as windows-1252";

// The encoding that a byte order mark at the start of these bytes names, or nothing.
std::string_view marked_encoding(std::string_view bytes);

// iconv, for a stream.
class Converter {
 public:
  Converter(const std::string& from, const std::string& to);

  // Appends all that converts, and takes that off `bytes`. What is left is the start of a
  // character, or else false is returned.
  bool convert(std::string& bytes, std::string& out) const;

 private:
  std::shared_ptr<void> state_;
};

}  // namespace sayso
