#include "scorers/fitted/features.h"

#include <cmath>

#include "base/fail.h"

namespace sayso {

FeaturePlan::FeaturePlan(std::span<const Feature* const> features, PlanWriter& writer) {
  for (const Feature* feature : features) {
    Place& place = places_.emplace_back();
    for (const Posed& posed : feature->prompts) {
      if (feature->source == Feature::Source::readout) {
        place.readouts.push_back(writer.read(posed, false));
      } else if (feature->source == Feature::Source::state_mean) {
        place.sum = writer.tap_state(posed.frame, feature->layers);
      } else {
        place.sum = writer.tap_end(posed.frame, feature->layers);
      }
    }
  }
}

std::vector<std::vector<float>> FeaturePlan::collect(std::span<const Reading> readings,
                                                     std::vector<std::vector<float>> sums) const {
  std::vector<std::vector<float>> values;
  for (const Place& place : places_) {
    if (place.sum >= 0) {
      values.push_back(to_unit_scale(std::move(sums[place.sum])));
    } else {
      const std::vector<double> scores = mean_scores(place.readouts, readings);
      values.emplace_back(scores.begin(), scores.end());
    }
  }
  return values;
}

std::vector<float> to_unit_scale(std::vector<float> state) {
  double squares = 1e-30;
  for (const double value : state) squares += value * value;
  if (!std::isfinite(squares)) {
    fail(ErrorCode::bad_model, "the model's hidden states are not finite: its weights overflow");
  }
  const auto scale = static_cast<float>(std::sqrt(static_cast<double>(state.size()) / squares));
  for (float& value : state) value *= scale;
  return state;
}

}  // namespace sayso
