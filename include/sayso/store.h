#pragma once

#include <memory>
#include <optional>
#include <string>

#include "sayso/engine.h"
#include "sayso/hub.h"

namespace sayso {

// Each is a path, a name on the hub (see fetch_model), or "none". What is unset falls to the
// profile, and then to Sayso's default or the model's own.
struct ModelNames {
  std::optional<std::string> model = {};
  std::optional<std::string> encoder = {};
  std::string mmproj = {};
  std::string revision = {};  // of the model
};

// Turns names into loaded models, downloading what is missing.
class ModelStore {
 public:
  explicit ModelStore(HubOptions hub = {}) : hub_(std::move(hub)) {}

  // If `only` has all the questions that will be asked, a profile's unused models are left out.
  [[nodiscard]] std::unique_ptr<Engine> load(const ModelNames& names = {},
                                             EngineOptions options = {},
                                             const Request* only = nullptr) const;

  // The first step of load(): returns the model's path, and puts the other paths into `options`.
  std::filesystem::path locate(const ModelNames& names, EngineOptions& options,
                               const Request* only = nullptr) const;

  [[nodiscard]] std::filesystem::path fetch(const std::string& name) const {
    return fetch_model(name, hub_);
  }

  // Fetches the newest revision of the model, and the encoder that its recipe asks for.
  [[nodiscard]] std::filesystem::path pull(const ModelNames& names) const;

  // The commit that a name on the hub stands for in the cache. Empty for a path.
  [[nodiscard]] std::string commit_of(const std::string& name, const std::string& revision) const;

 private:
  [[nodiscard]] HubOptions at(const std::string& revision) const;
  [[nodiscard]] bool is_on_disk(const std::string& name, const std::string& revision) const;

  HubOptions hub_;
};

}  // namespace sayso
