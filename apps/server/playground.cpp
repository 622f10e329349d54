#include "server/playground.h"

#include <filesystem>

#include "server/embedded.h"

namespace sayso::server {

std::optional<HttpResponse> playground_file(std::string_view path) {
  static const std::map<std::string, std::string> kTypes = {{".html", "text/html"},
                                                            {".css", "text/css"},
                                                            {".js", "text/javascript"},
                                                            {".svg", "image/svg+xml"}};
  const auto file = embedded_files().find(path.size() <= 1 ? "index.html" : path.substr(1));
  if (file == embedded_files().end()) return std::nullopt;
  const auto type = kTypes.find(std::filesystem::path(file->first).extension());
  if (type == kTypes.end()) return std::nullopt;
  // Even markup that got into the page could neither run nor send anything elsewhere.
  return HttpResponse{
      200,
      std::string(file->second),
      type->second + "; charset=utf-8",
      {{"Content-Security-Policy",
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"}}};
}

}  // namespace sayso::server
