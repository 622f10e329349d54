#pragma once

#include <map>
#include <set>

#include "base/json.h"
#include "runtime/encoder.h"
#include "scorers/fitted/features.h"

namespace sayso {

// One decision's probabilities, as a softmax over a linear function of some features.
struct Head {
  struct Term {
    Index feature;               // in the profile
    std::vector<float> weights;  // [outcome, the feature's width]
  };

  // `value_of` gives a feature's values by its index in the profile.
  [[nodiscard]] std::vector<double> probabilities(
      const std::function<std::span<const float>(Index)>& value_of) const;

  // The last outcome's score is always zero, so it has no weights and no bias.
  std::vector<Term> terms;
  std::vector<float> bias;
  std::optional<double> threshold = {};  // the least top probability that needs no review
};

// What `sayso fit` learned. It is stored user data: docs/profiles.md has the format.
struct Profile {
  static constexpr Index kVersion = 2;

  struct Fitted {
    Question question;
    std::string instructions;  // the request's own
    // A choice's outcomes, and an independent question's heads, are in order of their names.
    std::vector<Head> heads;
  };
  // A feature's values on a fixed text at fitting time, by which the model is recognised.
  struct Fingerprint {
    std::string state;
    Index feature;
    std::vector<float> values;
  };

  struct Match {
    const Fitted* fitted = nullptr;
    std::vector<Index> listed_at = {};  // where the caller listed each of its outcomes
  };

  void add(Fitted fitted);
  // The entry that asks the same, whatever the id, the options' order, the spacing and the Unicode
  // form.
  [[nodiscard]] Match find(const Question& question, const std::string& instructions) const;
  [[nodiscard]] bool was_fitted_on(const std::string& shape) const {
    return state_shapes.empty() || state_shapes.contains(shape);
  }
  // A request that asks all of its questions.
  [[nodiscard]] Request workflow() const;
  [[nodiscard]] const std::vector<Fitted>& questions() const { return questions_; }

  // Names the features of these heads, for reports.
  [[nodiscard]] std::string reader_of(std::span<const Head> heads) const;

  std::string language_model;  // names, or empty if no feature needs that model
  std::string chat_format = "auto";
  std::string encoder;
  std::string language_model_revision;  // commits on the hub, or empty
  std::string encoder_revision;
  Index encoder_window = Encoder::kUsualWindow;
  std::optional<double> max_error;     // if the heads have thresholds
  std::set<std::string> state_shapes;  // see shape_of. Format 1 has none, and takes any
  std::vector<Feature> features;
  std::vector<Fingerprint> fingerprints;

 private:
  std::vector<Fitted> questions_;
  std::map<std::string, std::size_t> by_content_;
  std::map<std::string, std::size_t> by_unspaced_content_;
  std::size_t longest_instructions_ = 0;
};

// Where the caller listed each option, in the order that a profile has them.
std::vector<Index> canonical_order(const Question& question);

// Equal for questions that ask the same.
std::string content_key(const Question& question, const std::string& instructions);

std::string describe(const Feature& feature);

Json profile_json(const Profile& profile);
Profile read_profile(const Json& json);

}  // namespace sayso
