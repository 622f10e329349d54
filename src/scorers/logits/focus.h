#pragma once

#include <optional>

#include "base/json.h"
#include "scorers/prompt/recipe.h"

namespace sayso {

// Clients pack many items into one state, and name one in each question by a path in backticks:
// `lines.line_03`, `docs[2]`. A small model confuses an item with its neighbours. So a question
// gets the state's other members, which all questions share, and then only the items that it names.
class Focus {
 public:
  Focus(const Recipe& recipe, const State& state) : recipe_(recipe), state_(state) {}

  // The state for this question. Nothing if it is to read the state as it stands.
  [[nodiscard]] std::optional<std::string> on(const Question& question,
                                              std::string_view instructions);

 private:
  const Recipe& recipe_;
  const State& state_;
  std::optional<Json> json_;  // parsed for the first question that has a backtick
  // The last question's shared text, and the collections that it leaves out.
  std::string rest_;
  std::optional<std::vector<std::pair<const Json*, std::string>>> rest_of_;
};

}  // namespace sayso
