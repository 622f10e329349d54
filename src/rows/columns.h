#pragma once

#include <optional>
#include <unordered_map>

#include "base/json.h"
#include "sayso/decision.h"

namespace sayso {

// What the names of a file's columns, or of a row's members, mean. Letter case and surrounding
// blanks do not count.
class Columns {
 public:
  // `state` are the columns that the user named as the state, if any.
  Columns(std::vector<std::string> state, std::span<const Question> questions);

  [[nodiscard]] bool named() const { return !state_.empty(); }

  // Whether a header could be told by this cell: it names a state, or only something else.
  [[nodiscard]] bool names_state(std::string_view cell) const;
  [[nodiscard]] bool is_known(std::string_view cell) const;

  // Throws if the state is missing or blank, or if several members could be it.
  [[nodiscard]] State state_of(const Json& row) const;
  // Throws unless it is clear which column is the state. `sample` has some of each one's text.
  void check_sample(const Json& sample) const;

 private:
  [[nodiscard]] Json find_state(const Json& row) const;

  std::vector<std::string> state_;
  std::vector<std::string> state_names_;  // comparable, like the next
  std::vector<std::string> other_names_;  // the id and the labels; sorted
};

// Finds a row's members by name, in constant time.
class Members {
 public:
  explicit Members(const Json& row);

  // The one of exactly this name, even if it is null.
  [[nodiscard]] const Json* exactly(std::string_view name) const;
  // That, or else the only one whose name is like it. Null counts as absent.
  [[nodiscard]] const Json* find(std::string_view name) const;

 private:
  std::unordered_map<std::string_view, const Json*> by_name_;
  mutable std::unordered_multimap<std::string, const Json*> by_likeness_;  // made when first needed
};

}  // namespace sayso
