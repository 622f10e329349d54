#pragma once

#include "base/json.h"

namespace sayso {

// These give a page that needs no other file and runs no script.
std::string evaluation_page(const Json& report);  // of `sayso eval`
std::string fit_page(const Json& summary);        // see Fit::summary

// What a decision of a fit's summary says about its threshold, as a sentence.
std::string describe_threshold(const Json& threshold, double max_error);

}  // namespace sayso
