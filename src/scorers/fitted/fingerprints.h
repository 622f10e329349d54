#pragma once

#include "scorers/fitted/feature_reader.h"
#include "scorers/fitted/profile.h"

// A head is of no use on another model, and a name does not prove which model it is. So a profile
// keeps what its models gave for a fixed text.
namespace sayso {

void add_fingerprints(Profile& profile, const FeatureReader& reader);

// Throws, with the reason, unless the reader's models still give that. Those it lacks are not
// checked.
void check_fingerprints(const Profile& profile, const FeatureReader& reader);

}  // namespace sayso
