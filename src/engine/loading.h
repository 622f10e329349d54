#pragma once

#include "scorers/fitted/feature_reader.h"

namespace sayso {

// Loads the language model, unless its path is empty, and the encoder that the options name.
FeatureReader load_models(const std::filesystem::path& model, const EngineOptions& options);

// What can answer with those, in the order in which a question is offered to them.
std::vector<std::unique_ptr<Scorer>> make_scorers(const FeatureReader& models,
                                                  const EngineOptions& options);

EngineInfo describe(const FeatureReader& models, const EngineOptions& options);

}  // namespace sayso
