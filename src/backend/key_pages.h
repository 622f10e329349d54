#pragma once

#include <vector>

#include "backend/paths.h"
#include "backend/rows_in_play.h"

namespace sayso {

// Lists the pages of KV slots that a pass's active rows attend to. Neighbouring rows share a page
// while their paths in the token tree agree on it, so a common prefix is read once for all.
class KeyPages {
 public:
  // KeyPage::first_row and end_row are places among the active rows.
  void build(const RowsInPlay& active);

  [[nodiscard]] std::span<const KeyPage> pages() const { return pages_; }

 private:
  // Makes path_ lead to the last key that a row sees. Returns the first position at which it
  // changed.
  Index walk_to(const RowsInPlay& active, Index place);

  std::vector<KeyPage> pages_;
  std::vector<Slot> path_;   // by position
  std::vector<Index> open_;  // for each page of the path, its index in pages_
};

}  // namespace sayso
