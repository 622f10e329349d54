#pragma once

#include <functional>
#include <string_view>

namespace sayso::server {

// Passes a body to `sink` block by block, decoded from its Content-Encoding. The sink stops a bomb
// by throwing. Throws an HttpError for an unknown coding or a corrupt stream.
void decompress(std::string_view coding, std::string_view body,
                const std::function<void(std::string_view)>& sink);

}  // namespace sayso::server
