#pragma once

#include <memory>

#include "cli/options.h"
#include "sayso/engine.h"
#include "sayso/hub.h"

namespace sayso::cli {

// The options that name a model.
class ModelSource {
 public:
  void declare(Options& options);

  // The model's local path, downloaded with a progress bar if need be.
  [[nodiscard]] std::filesystem::path fetch(bool refresh = false) const;

  std::string name{kDefaultModel};

 private:
  HubOptions hub_;
};

// Those, and the options that say how it runs and how its answers are read.
class ModelOptions {
 public:
  void declare(Options& options);

  [[nodiscard]] std::unique_ptr<Engine> load() const;

  ModelSource source;
  EngineOptions engine;
  ConfidenceRule confidence = ConfidenceRule::typesafe;
};

}  // namespace sayso::cli
