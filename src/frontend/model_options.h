#pragma once

#include <memory>

#include "fit/fit.h"
#include "frontend/options.h"
#include "sayso/store.h"

namespace sayso {

// The options that name models, and a store that shows its downloads on the terminal.
class ModelSource {
 public:
  void declare(Options& options);
  [[nodiscard]] ModelStore store() const;

  ModelNames names;
  std::stop_token stop;  // ends a download

 private:
  bool offline_ = false;
};

// Those, and the options that say how they run and how their answers are read.
class ModelOptions {
 public:
  ModelOptions();

  void declare(Options& options, bool takes_profile = true);
  void declare_towers(Options& options);  // without it the model reads text only

  // See ModelStore::load.
  [[nodiscard]] std::unique_ptr<Engine> load(const Request* only = nullptr);
  // The profile names the commits that were loaded, so that it outlives changes on the hub.
  [[nodiscard]] Fit fit(const Request& workflow, std::span<const LabelledRow> rows,
                        const FitOptions& fitting) const;

  // The files that the options name, which no output may overwrite.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  // Null without --profile.
  const std::shared_ptr<const Profile>& profile();

  ModelSource source;
  EngineOptions engine;
  ConfidenceRule confidence = ConfidenceRule::typesafe;
  std::string profile_path;

 private:
  std::shared_ptr<const Profile> profile_;
};

void declare_fitting(Options& options, FitOptions& fitting);

}  // namespace sayso
