#include "scorers/fitted/fingerprints.h"

#include <cmath>

#include "base/fail.h"

namespace sayso {
namespace {
using Source = Feature::Source;

// A text of our own, since a profile must not leak the user's rows.
constexpr std::string_view kFixedText = "Zoë's order #4821 is late again. Can I get a refund?";

// Instruction sets and precisions differ by far less than this, and other weights by far more.
constexpr double kMostDistance = 0.12;

// Relative to the stored vector's length. A readout's can be short, so there is a floor.
double distance(std::span<const float> stored, std::span<const float> now) {
  constexpr double kLeastLength = 10;
  double difference = 0;
  double length = 0;
  for (std::size_t i = 0; i < stored.size(); ++i) {
    difference += std::pow(stored[i] - now[i], 2);
    length += std::pow(stored[i], 2);
  }
  return std::sqrt(difference) / std::max(std::sqrt(length), kLeastLength);
}

[[noreturn]] void refuse(const Profile& profile, const FeatureReader& reader, Source source,
                         const std::string& reason) {
  const bool encoders = source == Source::encoder;
  fail(ErrorCode::bad_model,
       "the profile was fitted with {}, and {} does not match it: {}. Give that model with {}, or "
       "fit again",
       encoders ? profile.encoder : profile.language_model,
       encoders ? reader.encoder_name : reader.model_name, reason,
       spell_options(encoders ? "`encoder`" : "`model` and `revision`"));
}

bool is_loaded(const FeatureReader& reader, Source source) {
  return source == Source::encoder ? reader.encoder != nullptr : reader.model != nullptr;
}

void check_shapes(const Profile& profile, const FeatureReader& reader) {
  for (const Feature& feature : profile.features) {
    if (!is_loaded(reader, feature.source)) continue;
    const Index width =
        feature.source == Source::encoder ? reader.encoder->width() : reader.shape().width;
    if (feature.source != Source::readout && feature.width != width) {
      refuse(profile, reader, feature.source,
             std::format("its width is {}, not {}", width, feature.width));
    }
    if (feature.layers > reader.shape().layers) {
      refuse(profile, reader, feature.source,
             std::format("it has {} layers, and the profile reads layer {}", reader.shape().layers,
                         feature.layers));
    }
  }
}

}  // namespace

void add_fingerprints(Profile& profile, const FeatureReader& reader) {
  std::map<Source, const Feature*> deepest;
  for (const Feature& feature : profile.features) {
    const Feature*& known = deepest[feature.source];
    if (known == nullptr || feature.layers > known->layers) known = &feature;
  }
  const std::string state(kFixedText);
  for (const auto& [source, feature] : deepest) {
    profile.fingerprints.push_back(
        {state, feature - profile.features.data(), reader.read({&feature, 1}, state).front()});
  }
}

void check_fingerprints(const Profile& profile, const FeatureReader& reader) {
  check_shapes(profile, reader);
  for (const Profile::Fingerprint& stored : profile.fingerprints) {
    const Feature* feature = &profile.features[stored.feature];
    if (!is_loaded(reader, feature->source)) continue;
    const double moved = distance(stored.values, reader.read({&feature, 1}, stored.state).front());
    if (moved > kMostDistance) {
      refuse(
          profile, reader, feature->source,
          std::format("on the probe text, {} differs by {:.0f}%", describe(*feature), 100 * moved));
    }
  }
}

}  // namespace sayso
