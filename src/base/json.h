#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/types.h"

namespace sayso {

// Objects keep their order. Looking a member up takes linear time, so iterate over large ones.
using Json = nlohmann::ordered_json;

struct JsonLimits {
  Index depth = 72;  // 64 levels for a caller's own content, inside a request's envelope
  Index values = Index{1} << 24;
};

// Parses in linear time and loses nothing: a repeated key is an error, and an integer too long for
// 64 bits becomes a string of its digits.
Json parse_json(std::string_view text, const JsonLimits& limits = {});

// Parses one of a model's JSON files. Errors name the file.
Json read_model_json(const std::filesystem::path& path);

// A member that is present and not null, else nullptr.
const Json* find_member(const Json& object, std::string_view key);

// Adds a member that the object is known not to have, in constant time.
void append_member(Json& object, std::string key, Json value);

// Bytes that are not UTF-8, which can only come from quoting bad input, become U+FFFD.
std::string to_text(const Json& value, int indent = -1);

}  // namespace sayso
