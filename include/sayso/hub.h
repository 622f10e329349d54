#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

namespace sayso {

inline constexpr std::string_view kDefaultModel = "HuggingFaceTB/SmolLM3-3B";
inline constexpr std::string_view kDefaultEncoder = "sentence-transformers/all-MiniLM-L6-v2";

struct HubOptions {
  std::string revision = "main";  // a branch, a tag or a commit
  bool offline = false;           // HF_HUB_OFFLINE turns it on too
  bool refresh = false;           // ask the hub what the revision is now, even if it is cached
  std::function<void(std::string_view file, std::ptrdiff_t done, std::ptrdiff_t total)> progress;
  std::function<void(std::string_view message)> notify = {};  // of waits, and of a refused token
  std::stop_token stop = {};                                  // ends a wait
  bool needs_chat_template = true;  // false if the caller names the chat format
};

// The local path of a model: `name` itself if that exists, else "org/name" or "org/name:file.gguf"
// in the Hugging Face cache, downloaded if it is not there. A cached model needs no network.
std::filesystem::path fetch_model(const std::string& name, const HubOptions& options = {});

}  // namespace sayso
