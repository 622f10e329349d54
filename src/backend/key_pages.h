#pragma once

#include <vector>

#include "backend/pass.h"
#include "backend/paths.h"

namespace sayso {

// Lists the pages of KV slots that some of a pass's rows attend to. Neighbouring rows share a page
// while their paths in the token tree agree on it, so a common prefix is read once for all.
class KeyPages {
 public:
  // `rows` are indices into the pass. KeyPage::first_row and end_row index this list.
  void build(const Pass& pass, std::span<const Index> rows);

  [[nodiscard]] std::span<const KeyPage> pages() const { return pages_; }

 private:
  // Makes path_ lead to `row`. Returns the first position at which it changed.
  Index walk_to(const Pass& pass, const Pass::Row& row);

  std::vector<KeyPage> pages_;
  std::vector<Slot> path_;   // by position
  std::vector<Index> open_;  // for each page of the path, its index in pages_
};

}  // namespace sayso
