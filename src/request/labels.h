#pragma once

#include "request/field.h"
#include "sayso/decision.h"

namespace sayso {

inline constexpr Index kNoLabel = -1;  // for an independent question's option that is null

// The right answers that people wrote, as picks (see WrittenAnswers::picks) by question. A question
// without one has none. A label is an option's name, a level's index or text, true/false or yes/no,
// and for an independent question the list of options that apply. Letter case is forgiven where it
// is not ambiguous.
std::vector<std::vector<Index>> read_expected(const Field& expected,
                                              std::span<const Question> questions);

std::vector<Index> read_label(const Question& question, const Field& label);

// A question's id, or for an option of an independent question "id.option".
std::string decision_name(const Question& question, Index option);

// What an answer with this index is called.
std::string outcome_name(const Question& question, Index outcome);

// Like read_expected, for one member of `expected`.
void add_expected(const Field& label, std::span<const Question> questions,
                  std::span<std::vector<Index>> picks);

// What an answer picked, in read_expected's form.
std::vector<Index> picks_of(const Question& question, const Answer& answer);

}  // namespace sayso
