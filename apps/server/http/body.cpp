#include "server/http/body.h"

#include <format>

#include "request/field.h"
#include "server/http/decompress.h"
#include "text/unicode.h"
#include "wire/multipart.h"

namespace sayso::server {
namespace {

std::string media_type(const HttpRequest& request) {
  const std::string_view header = request.header("content-type");
  return ascii_lowered(header.substr(0, header.find_first_of("; ")));
}

std::string_view read_multipart(std::string_view content_type, std::string_view body,
                                Parts* others) {
  const std::vector<Part> parts = parse_multipart(content_type, body);
  if (std::ranges::count(parts, "request", &Part::name) != 1) {
    throw HttpError(400, "the multipart body needs one part named \"request\"");
  }
  for (const Part& part : parts) {
    // Answering without it would drop evidence.
    if (part.name != "request" &&
        (others == nullptr || !others->emplace(part.name, part.body).second))
      throw HttpError(
          400, std::format("the part \"{:.100}\" is repeated, or not for this route", part.name));
  }
  return std::ranges::find(parts, "request", &Part::name)->body;
}

}  // namespace

void fail_too_large(Index limit) {
  throw HttpError(
      413,
      std::format(
          "the body is larger than the limit of {} bytes, which also applies after decompression",
          limit));
}

void check_content_type(const HttpRequest& request) {
  const std::string type = media_type(request);
  if (!type.empty() && type != "application/json" && !type.ends_with("+json") &&
      type != "multipart/form-data") {
    throw HttpError(415,
                    std::format("the Content-Type is \"{:.100}\"; send application/json", type));
  }
}

void decode_body(HttpRequest& request, Index limit, Budget::Lease& bytes) {
  const std::string coding = ascii_lowered(request.header("content-encoding"));
  if (coding.empty() || coding == "identity") return;
  std::string decoded;
  decompress(coding, request.body, [&](std::string_view block) {
    if (std::ssize(decoded) + std::ssize(block) > limit) fail_too_large(limit);
    bytes.draw(std::ssize(block));
    decoded += block;
  });
  request.body = std::move(decoded);
}

std::string_view json_in(const HttpRequest& request, Parts* others) {
  if (media_type(request) == "multipart/form-data")
    return read_multipart(request.header("content-type"), request.body, others);
  return request.body;
}

}  // namespace sayso::server
