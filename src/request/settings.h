#pragma once

#include "request/field.h"
#include "sayso/decision.h"

namespace sayso {

// `settings`, with what it leaves unset taken from `defaults`.
Settings merged(const Settings& settings, const Settings& defaults);

// From the members of a request, a question or a recipe's rule.
Settings read_settings(const Field& object);
Json settings_json(const Settings& settings);  // an object of those that are set

}  // namespace sayso
