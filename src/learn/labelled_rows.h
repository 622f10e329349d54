#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/types.h"
#include "sayso/decision.h"

namespace sayso {

struct LabelledRow {
  Index line = 0;
  std::string id;
  std::string state;
  std::optional<Question> question;          // its own, in place of a workflow's
  std::vector<std::vector<Index>> expected;  // see read_expected
  std::string family;
  std::string group;  // rows that are not independent share one

  // The workflow's request for this row's state.
  [[nodiscard]] Request request(const Request& workflow) const;
};

// Parses JSON Lines. A row is {state, expected}, for the workflow's questions, or has a question of
// its own as {state, question, options: [{id, description}], label}. Errors name the line.
std::vector<LabelledRow> parse_labelled_rows(std::string_view text, const Request& workflow);

}  // namespace sayso
