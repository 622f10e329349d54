#include "learn/probes.h"

#include <cmath>

#include "base/fail.h"

namespace sayso {
namespace {
using Source = Feature::Source;

// None of the user's rows, which a profile must not give away.
constexpr std::string_view kProbeText = "Zoë's order #4821 is late again. Can I get a refund?";

// Instruction sets and precisions differ by far less than this, and other weights by far more.
constexpr double kMostDistance = 0.12;

std::vector<std::vector<float>> read(FeatureReader& reader,
                                     std::span<const Feature* const> features,
                                     const std::string& state) {
  return reader.start(features, {&state, 1}, {}, Mode::shared).front().get().values;
}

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

[[noreturn]] void refuse(const Profile& profile, const FeatureReader::Offer& offer, Source source,
                         const std::string& reason) {
  const bool encoders = source == Source::encoder;
  fail(ErrorCode::bad_model,
       "the profile was fitted with {}, and {} does not match it: {}. Give that model with {}, or "
       "fit again",
       encoders ? profile.encoder : profile.language_model,
       encoders ? offer.encoder : offer.language_model, reason,
       encoders ? "--encoder" : "--model and --revision");
}

bool is_loaded(const FeatureReader::Offer& offer, Source source) {
  return !(source == Source::encoder ? offer.encoder : offer.language_model).empty();
}

void check_shapes(const Profile& profile, const FeatureReader::Offer& offer) {
  for (const Feature& feature : profile.features) {
    if (!is_loaded(offer, feature.source)) continue;
    const Index width = feature.source == Source::encoder ? offer.encoder_width : offer.width;
    if (feature.source != Source::readout && feature.width != width) {
      refuse(profile, offer, feature.source,
             std::format("its width is {}, not {}", width, feature.width));
    }
    if (feature.layers > offer.layers) {
      refuse(profile, offer, feature.source,
             std::format("it has {} layers, and the profile reads layer {}", offer.layers,
                         feature.layers));
    }
  }
}

}  // namespace

void add_probes(Profile& profile, FeatureReader& reader) {
  std::map<Source, const Feature*> deepest;
  for (const Feature& feature : profile.features) {
    const Feature*& known = deepest[feature.source];
    if (known == nullptr || feature.layers > known->layers) known = &feature;
  }
  const std::string state(kProbeText);
  for (const auto& [source, feature] : deepest) {
    profile.probes.push_back(
        {state, feature - profile.features.data(), read(reader, {&feature, 1}, state).front()});
  }
}

void check_probes(const Profile& profile, FeatureReader& reader) {
  check_shapes(profile, reader.offer());
  for (const Profile::Probe& probe : profile.probes) {
    const Feature* feature = &profile.features[probe.feature];
    if (!is_loaded(reader.offer(), feature->source)) continue;
    const double moved = distance(probe.values, read(reader, {&feature, 1}, probe.state).front());
    if (moved > kMostDistance) {
      refuse(
          profile, reader.offer(), feature->source,
          std::format("on the probe text, {} differs by {:.0f}%", describe(*feature), 100 * moved));
    }
  }
}

}  // namespace sayso
