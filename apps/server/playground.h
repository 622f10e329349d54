#pragma once

#include <optional>

#include "wire/http.h"

namespace sayso::server {

// The page at "/", or one of the files that it loads. All of them are in the binary.
std::optional<HttpResponse> playground_file(std::string_view path);

}  // namespace sayso::server
