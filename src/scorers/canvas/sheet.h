#pragma once

#include <string>
#include <vector>

#include "scorers/decision.h"

namespace sayso {

// The words of a canvas read: numbered questions in the system turn, and the reply that answers
// them. Numbers stand in for the caller's ids, which never reach the model.
class Sheet {
 public:
  Sheet() = default;
  // With `own_numbers`, options that are single digits are their own labels.
  Sheet(std::span<const Question* const> questions, std::span<const std::string> codes,
        bool own_numbers);

  // These take the questions [first, end). With `partial`, a reply may leave some of them out.
  [[nodiscard]] std::string task(const Wording& words, std::string_view instructions, Index first,
                                 Index end, bool partial) const;
  // With every question's first label, except that question `changed` has this one.
  [[nodiscard]] std::string reply(Index first, Index end, Index changed, Index label) const;

 private:
  struct Entry {
    std::string text;  // the question and its labels' meanings
    std::vector<std::string> labels;
  };

  std::vector<Entry> entries_;
  bool compact_ = false;  // "1yes 2B", not a line for each
};

}  // namespace sayso
