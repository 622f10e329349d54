#include "wire/multipart.h"

#include <cstring>

#include "text/unicode.h"
#include "wire/http.h"

namespace sayso {
namespace {

constexpr std::size_t kMostParts = 256;
constexpr std::size_t kLongestHead = 8192;
constexpr std::string_view kLineEnd = "\r\n";

[[noreturn]] void fail_malformed(const std::string& problem) {
  throw HttpError(400, "the multipart body " + problem);
}

// Takes what comes before `delimiter` off `text`, and the delimiter too. In linear time.
std::string_view take_until(std::string_view& text, std::string_view delimiter) {
  const void* found = memmem(text.data(), text.size(), delimiter.data(), delimiter.size());
  if (found == nullptr) fail_malformed("is cut off, or does not match its boundary");
  const std::string_view taken = text.substr(0, static_cast<const char*>(found) - text.data());
  text.remove_prefix(taken.size() + delimiter.size());
  return taken;
}

// The value of `; name=value` or `; name="value"` in a header, or nothing.
std::string parameter(std::string_view header, std::string_view name) {
  std::string key;
  std::string value;
  bool in_value = false;
  bool quoted = false;
  for (std::size_t i = 0; i < header.size(); ++i) {
    const char c = header[i];
    if (c == '"') {
      quoted = !quoted;
    } else if (quoted) {
      value += c == '\\' && i + 1 < header.size() ? header[++i] : c;
    } else if (c == ';') {
      if (ascii_lowered(key) == name) break;
      key.clear();
      value.clear();
      in_value = false;
    } else if (c == '=' && !in_value) {
      in_value = true;
    } else if (c != ' ' && c != '\t') {
      (in_value ? value : key) += c;
    }
  }
  return ascii_lowered(key) == name ? value : "";
}

// `rest` starts with the part's first header.
Part take_head(std::string_view& rest) {
  Part part;
  const std::size_t size = rest.size();
  for (std::string_view line = take_until(rest, kLineEnd); !line.empty();
       line = take_until(rest, kLineEnd)) {
    if (size - rest.size() > kLongestHead) {
      fail_malformed("has a part with more than 8 KiB of headers");
    }
    if (ascii_lowered(line).starts_with("content-disposition:"))
      part = {parameter(line, "name"), parameter(line, "filename"), {}};
  }
  if (part.name.empty()) fail_malformed("has a part without a name");
  return part;
}

}  // namespace

std::vector<Part> parse_multipart(std::string_view content_type, std::string_view body) {
  const std::string boundary = parameter(content_type, "boundary");
  if (boundary.empty() || boundary.size() > 70) {
    fail_malformed("needs a boundary of 1 to 70 characters in its Content-Type");
  }
  const std::string delimiter = "\r\n--" + boundary;
  const std::string_view first = std::string_view(delimiter).substr(kLineEnd.size());
  take_until(body, body.starts_with(first) ? first : delimiter);

  std::vector<Part> parts;
  while (!body.starts_with("--")) {
    if (parts.size() == kMostParts) fail_malformed("has more than 256 parts");
    if (take_until(body, kLineEnd).find_first_not_of(" \t") != std::string_view::npos) {
      fail_malformed("has text after a boundary");
    }
    parts.push_back(take_head(body));
    parts.back().body = take_until(body, delimiter);
  }
  return parts;
}

}  // namespace sayso
