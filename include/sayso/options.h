#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "sayso/decision.h"

namespace sayso {

enum class Precision {
  int8,  // the default: fast, and the same bits for the same question
  f32,   // the reference for accuracy
};
inline constexpr std::string_view kPrecisionNames[] = {"int8", "f32"};

enum class Device {
  automatic,  // a GPU if there is one that can be used
  cpu,
  cuda,
};
inline constexpr std::string_view kDeviceNames[] = {"auto", "cpu", "cuda"};

struct Profile;

// Opens what `sayso fit` wrote.
std::shared_ptr<const Profile> load_profile(const std::filesystem::path& path);

// How a model is loaded. Zero or empty picks the default.
struct EngineOptions {
  std::string name;  // for replies; the file's or folder's name by default
  Precision precision = Precision::int8;
  Device device = Device::automatic;
  std::ptrdiff_t device_memory = 0;  // bytes of a GPU's, for the whole process
  std::string isa = "auto";
  std::string chat_format = "auto";
  int threads = 0;
  std::ptrdiff_t max_context = 0;  // tokens in one prompt
  std::ptrdiff_t max_request_tokens = 262144;
  std::ptrdiff_t memory = 0;        // bytes for keys and values, which are also the prefix cache
  std::ptrdiff_t slice = 0;         // tokens in one pass
  std::ptrdiff_t max_canvas = 64;   // of a diffusion model, when it answers questions
  std::filesystem::path cache_dir;  // for packed weights
  bool keep_packed = true;          // there; if not, each start packs them in memory
  Settings settings;                // for requests that leave them unset
  std::filesystem::path recipe;     // a file, in place of the one that is built in for the model
  std::filesystem::path encoder;    // a sentence encoder's folder, for a profile and for shortlists
  std::string encoder_name;
  // If given, shortlists take their encoder from this. It gets the name of the recipe's own.
  std::function<std::filesystem::path(const std::string& name)> find_shortlist_encoder;
  bool towers = true;                 // whether the model's towers are loaded, to see and hear
  std::filesystem::path mmproj;       // a GGUF or safetensors file of them, in place of its own
  std::ptrdiff_t picture_tokens = 0;  // the most for one picture
  std::shared_ptr<const Profile> profile;  // answers the questions that it was fitted for
  std::function<void(std::string_view)> notify = [](std::string_view /*message*/) {};
};

// What was loaded, with the defaults filled in.
struct EngineInfo {
  std::string name;
  std::string fingerprint;  // changes with the models' files and how they are run
  std::string architecture;
  std::string chat_format;
  Precision precision = Precision::int8;
  std::string gpu;  // its name, if the models run on one
  std::string isa;
  int threads = 0;
  std::ptrdiff_t vocabulary = 0;
  std::int32_t first_token = 0;           // of the default prompts
  std::ptrdiff_t products_per_token = 0;  // multiply-adds
  std::ptrdiff_t model_context = 0;
  std::ptrdiff_t max_context = 0;
  std::string context_limited_by;
  std::ptrdiff_t cache_tokens = 0;
  std::ptrdiff_t cache_bytes = 0;
  std::ptrdiff_t slice = 0;
  bool sees = false;
  bool hears = false;
  std::ptrdiff_t page_tokens = 0;  // of a square picture of 1,600 pixels, if it sees
};

struct EngineLoad {
  std::ptrdiff_t waiting = 0;  // jobs without room in the memory budget yet
  std::ptrdiff_t running = 0;
  std::ptrdiff_t tokens_held = 0;  // in the prefix cache
  std::ptrdiff_t passes = 0;       // this and the next two count from the start
  std::ptrdiff_t tokens_computed = 0;
  std::ptrdiff_t tokens_cached = 0;
  bool failing = false;  // the last pass failed, as all do once a GPU is lost
};

}  // namespace sayso
