#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace sayso {

enum class Precision {
  int8,  // the default: fast, and the same bits for the same question
  f32,   // the reference for accuracy
};

// How a model is loaded. Zero or empty picks the default.
struct EngineOptions {
  std::string name;  // for replies; the file's or folder's name by default
  Precision precision = Precision::int8;
  std::string isa = "auto";
  std::string chat_format = "auto";
  int threads = 0;
  std::ptrdiff_t max_context = 0;  // tokens in one prompt
  std::ptrdiff_t max_request_tokens = 262144;
  std::ptrdiff_t memory = 0;       // bytes for keys and values, which are also the prefix cache
  std::ptrdiff_t slice = 0;        // tokens in one pass
  std::filesystem::path cache_dir;  // for packed weights
  std::function<void(std::string_view)> notify = [](std::string_view /*message*/) {};
};

// What was loaded, with the defaults filled in.
struct EngineInfo {
  std::string name;
  std::string architecture;
  std::string chat_format;
  Precision precision = Precision::int8;
  std::string isa;
  int threads = 0;
  std::ptrdiff_t vocabulary = 0;
  std::ptrdiff_t products_per_token = 0;  // multiply-adds
  std::ptrdiff_t max_context = 0;
  std::string context_limited_by;
  std::ptrdiff_t cache_tokens = 0;
  std::ptrdiff_t cache_bytes = 0;
  std::ptrdiff_t slice = 0;
};

}  // namespace sayso
