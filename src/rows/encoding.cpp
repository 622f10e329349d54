#include "rows/encoding.h"

#include <iconv.h>

#include <cerrno>

#include "base/fail.h"

namespace sayso {

std::string_view marked_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF")) return "UTF-16BE";
  return bytes.starts_with("\xEF\xBB\xBF") ? kUtf8 : "";
}

Converter::Converter(const std::string& from, const std::string& to) {
  iconv_t state = iconv_open(to.c_str(), from.c_str());
  if (reinterpret_cast<std::intptr_t>(state) == -1)
    fail(ErrorCode::invalid, "`encoding` {:.100} is none that `iconv --list` shows", from);
  state_.reset(state, iconv_close);
}

bool Converter::convert(std::string& bytes, std::string& out) const {
  char* next = bytes.data();
  std::size_t left = bytes.size();
  int error = E2BIG;
  while (error == E2BIG) {
    char block[1 << 14];
    char* end = block;
    std::size_t room = sizeof block;
    error = iconv(state_.get(), &next, &left, &end, &room) == SIZE_MAX ? errno : 0;
    out.append(block, end);
  }
  bytes.erase(0, bytes.size() - left);
  return error != EILSEQ;
}

}  // namespace sayso
