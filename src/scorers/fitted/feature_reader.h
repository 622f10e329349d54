#pragma once

#include "runtime/encoder.h"
#include "scorers/fitted/features.h"
#include "scorers/prompted_model.h"
#include "scorers/scorer.h"

namespace sayso {

struct FeatureValues {
  std::vector<std::vector<float>> values;  // by feature
  Reply usage = {};                        // only its counts are filled
};

// Reads features from the models that they come from, for a profile and for fitting one.
struct FeatureReader {
  // A state that is refused fails its own task. The features must last until this returns.
  [[nodiscard]] std::vector<Task<FeatureValues>> start(std::span<const Feature* const> features,
                                                       std::span<const std::string> states,
                                                       const std::stop_token& stop = {},
                                                       bool alone = false) const;
  [[nodiscard]] std::vector<std::vector<float>> read(std::span<const Feature* const> features,
                                                     const std::string& state) const {
    return start(features, {&state, 1}).front().get().values;
  }
  [[nodiscard]] Reply dry_run(std::span<const Feature* const> features,
                              std::string_view state) const;

  // The language model's work for one more state like this, in tokens through all of its layers.
  // Throws if the state is too long.
  [[nodiscard]] double cost(std::span<const Feature* const> features, std::string_view state) const;

  [[nodiscard]] ModelShape shape() const {
    return model ? model->network.runner().shape() : ModelShape();
  }
  [[nodiscard]] const EngineInfo& info() const {
    return model ? model->network.info() : encoder->info();
  }

  // Either may be null.
  std::shared_ptr<PromptedModel> model;
  std::shared_ptr<Encoder> encoder;
  std::string model_name;
  std::string encoder_name;
};

}  // namespace sayso
