#pragma once

#include <optional>

#include "base/json.h"
#include "sayso/decision.h"

namespace sayso {

// Clients pack many items into one state, and name one in each question by a path in backticks:
// `lines.line_03`, `docs[2]`. A small model confuses an item with its neighbours. So a question
// gets the state's other members, which all questions share, and then only the items that it names.
class Focus {
 public:
  explicit Focus(const State& state) : state_(state) {}

  // The state for a question with these words. Nothing if it needs all of it.
  [[nodiscard]] std::optional<std::string> on(std::string_view words);

 private:
  const State& state_;
  std::optional<Json> json_;  // parsed for the first question that has a backtick
};

}  // namespace sayso
