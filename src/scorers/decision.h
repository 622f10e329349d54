#pragma once

#include <vector>

#include "base/types.h"
#include "scorers/prompt/recipe.h"

namespace sayso {

// One probability distribution that a request asks for: a question, or one option of an
// independent question, which is a yes/no question of its own.
struct Decision {
  Index question;  // in the request
  Index option;    // of an independent question, else -1
  // A noul, a choice or a score. A noul has both its options, true first. A choice has its options
  // sorted by name, so that the order in which the caller listed them cannot reach the model.
  Question asked;
  std::vector<Index> listed_at;  // where the caller listed each option

  // Puts its options' probabilities in their place.
  void record(std::span<const double> probabilities, Answer& answer) const;
};

// Whether an option's description adds to its name.
inline bool is_described(const Option& option) {
  return !option.description.empty() && option.description != option.name;
}

// Of their names and descriptions together.
Index bytes_of(std::span<const Option> options);

// Whether the text has the mark of any of these.
bool mentions(std::string_view text, const Media& media);
bool mentions(const Question& question, const Media& media);

// Throws if the request lists a medium that none of its texts mentions, since it would go unread.
void check_media_are_placed(const Request& request, std::string_view state);

// Whether the names of a choice's options are all whole numbers.
bool is_numeric(const Question& question);

// An independent question's come in order of their names.
std::vector<Decision> decisions_of(const Request& request, Index question, const Wording& wording);

// A choice's names, or a scale's levels, as the model reads and writes them.
std::vector<std::string> labels_of(const Question& question);

// A choice's options as the sentence encoder reads them: each label, with any description.
std::vector<std::string> option_texts(const Question& choice);

}  // namespace sayso
