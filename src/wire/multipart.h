#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sayso {

struct Part {
  std::string name;
  std::string filename;
  std::string_view body;
};

// The parts of a multipart/form-data body (RFC 7578). Throws an HttpError if it is malformed.
std::vector<Part> parse_multipart(std::string_view content_type, std::string_view body);

}  // namespace sayso
