#pragma once

#include <memory>

#include "cli/options.h"
#include "sayso/engine.h"
#include "sayso/hub.h"

namespace sayso {
struct FitOptions;
}

namespace sayso::cli {

// The options that name a model.
class ModelSource {
 public:
  void declare(Options& options);

  // A model's local path, downloaded with a progress bar if need be. `at` is a revision, or empty.
  [[nodiscard]] std::filesystem::path fetch(const std::string& model, const std::string& at,
                                            bool refresh = false) const;
  [[nodiscard]] bool is_on_disk(const std::string& model) const;

  std::optional<std::string> name;
  std::string revision;  // of that model, and not of an encoder
  std::stop_token stop;  // ends a download
  bool needs_chat_template = true;

 private:
  bool offline_ = false;
};

// Those, and the options that say how it runs and how its answers are read.
class ModelOptions {
 public:
  ModelOptions() { engine.towers = false; }

  void declare(Options& options, bool takes_profile = true);
  void declare_towers(Options& options);  // without it the model reads text only

  // If `only` has all the questions that will be asked, models that they do not need are left out.
  [[nodiscard]] std::unique_ptr<Engine> load(const Request* only = nullptr);
  [[nodiscard]] std::unique_ptr<Engine> load_for_fitting();
  // Records the commits that it loaded, so that the profile outlives changes on the hub.
  void pin_revisions(Profile& fitted) const;

  // Those that it names, which no output may replace.
  [[nodiscard]] std::vector<std::filesystem::path> files() const {
    return {profile_path, source.name.value_or(""), mmproj_};
  }

  // Null without --profile.
  const std::shared_ptr<const Profile>& profile();

  ModelSource source;
  EngineOptions engine;
  ConfidenceRule confidence = ConfidenceRule::typesafe;
  std::string profile_path;

 private:
  [[nodiscard]] std::unique_ptr<Engine> load(EngineOptions options, const std::string& model,
                                             const std::string& encoder);

  std::optional<std::string> encoder_;
  std::string mmproj_;
  std::shared_ptr<const Profile> profile_;
};

void declare_fitting(Options& options, FitOptions& fitting);

// Throws unless the request's prompts fit in the engine's context.
void check_fits(const Engine& engine, const Request& request);

}  // namespace sayso::cli
