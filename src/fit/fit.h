#pragma once

#include "fit/labelled_rows.h"
#include "scorers/fitted/feature_reader.h"
#include "scorers/fitted/profile.h"

namespace sayso {

struct FitOptions {
  std::optional<double> max_error;  // if set, confidence thresholds are certified for it
  double held_out = 0.3;            // the share of rows that are then held out for that
  // Gets the name of a stage, and how many of its rows are done.
  std::function<void(std::string_view stage, Index done, Index total)> progress =
      [](std::string_view /*stage*/, Index /*done*/, Index /*total*/) {};
};

struct Fit {
  Profile profile;
  Json summary;  // see docs/profiles.md
};

// Learns a head for each decision of the workflow that has enough labels. The same rows give the
// same profile.
Fit fit_profile(const FeatureReader& reader, const Request& workflow,
                std::span<const LabelledRow> rows, const FitOptions& options);

}  // namespace sayso
