#pragma once

#include <memory>

#include "scorers/prompt/plan_writer.h"

namespace sayso {

// A vector that a model gives for a state, and that a fitted head reads. It carries its own prompt.
struct Feature {
  enum class Source {
    encoder,     // the mean of a sentence encoder's last hidden states
    state_mean,  // the mean of the language model's hidden states over the state's tokens
    prompt_end,  // its hidden state at the prompt's last token
    readout,     // the options' log-probabilities, averaged over the prompts
  };

  Source source = Source::encoder;
  Index width = 0;
  Index layers = 0;                 // how many of the language model's it needs
  std::vector<Posed> prompts = {};  // none for the encoder, and several only for a readout
};
inline constexpr std::string_view kSourceNames[] = {"encoder", "state_mean", "prompt_end",
                                                    "readout"};

// Some features of one state as a plan for the language model. The encoder's are passed over.
class FeaturePlan {
 public:
  FeaturePlan(std::span<const Feature* const> features, PlanWriter& writer);

  // By feature. The encoder's are left empty.
  [[nodiscard]] std::vector<std::vector<float>> collect(std::span<const Reading> readings,
                                                        std::vector<std::vector<float>> sums) const;

 private:
  struct Place {
    Index sum = -1;
    std::vector<Readout> readouts = {};
  };
  std::vector<Place> places_;
};

// Scales a hidden state, or a sum of them, to a mean square of 1. Throws unless it is finite.
std::vector<float> to_unit_scale(std::vector<float> state);

}  // namespace sayso
