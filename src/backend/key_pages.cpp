#include "backend/key_pages.h"

#include <algorithm>

namespace sayso {

Index KeyPages::walk_to(const RowsInPlay& active, Index place) {
  const Pass& pass = active.pass();
  const Index ahead = active.ahead(place);
  Slot slot = pass.rows[active.rows()[place] + std::max<Index>(ahead, 0)].slot;
  for (Index back = ahead; back < 0; ++back) slot = pass.parents[slot];
  Index position = active.row(place).position + ahead;
  path_.resize(position + 1, kNoSlot);
  for (; position >= 0 && path_[position] != slot; slot = pass.parents[slot])
    path_[position--] = slot;
  return position + 1;
}

void KeyPages::build(const RowsInPlay& active) {
  pages_.clear();
  path_.clear();
  open_.clear();
  for (Index row = 0; row < active.row_count(); ++row) {
    const Index changed = walk_to(active, row);
    const Index length = std::ssize(path_);

    // The page in which the path changed stays open only if the change merely extends it.
    Index kept = changed / kPageKeys;
    if (kept < std::ssize(open_) && pages_[open_[kept]].count == changed % kPageKeys) ++kept;
    open_.resize(kept);
    while (std::ssize(open_) * kPageKeys < length) {
      pages_.push_back({row, row, std::ssize(open_) * kPageKeys, 0, {}});
      open_.push_back(std::ssize(pages_) - 1);
    }
    for (const Index index : open_) {
      KeyPage& page = pages_[index];
      page.end_row = row + 1;
      for (; page.count < std::min(kPageKeys, length - page.first_position); ++page.count) {
        page.slots[page.count] = path_[page.first_position + page.count];
      }
    }
  }
}

}  // namespace sayso
