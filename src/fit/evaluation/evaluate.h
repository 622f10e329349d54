#pragma once

#include "base/json.h"
#include "fit/labelled_rows.h"
#include "sayso/engine.h"

namespace sayso {

using RowObserver = std::function<void(Index row, const Request& request, const Reply& reply)>;

// Answers the rows and scores the answers against their labels. Returns the report of `sayso eval`.
Json evaluate(Engine& engine, const Request& workflow, std::span<const LabelledRow> rows,
              const RowObserver& observe, const std::stop_token& stop = {});

// Throws unless the request's prompts fit in the engine's context.
void check_fits(const Engine& engine, const Request& request);

}  // namespace sayso
