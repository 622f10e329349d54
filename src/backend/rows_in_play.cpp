#include "backend/rows_in_play.h"

#include <numeric>

namespace sayso {

void RowsInPlay::begin(const Pass& pass) {
  pass_ = &pass;
  rows_.resize(pass.rows.size());
  std::iota(rows_.begin(), rows_.end(), 0);
  layers_done_ = 0;
}

template <class Wanted>
bool RowsInPlay::keep(const Wanted& wanted) {
  old_places_.clear();
  for (std::int32_t place = 0; place < row_count(); ++place) {
    if (!wanted(rows_[place])) continue;
    rows_[old_places_.size()] = rows_[place];
    old_places_.push_back(place);
  }
  const bool dropped = old_places_.size() < rows_.size();
  rows_.resize(old_places_.size());
  return dropped;
}

bool RowsInPlay::end_layer() {
  ++layers_done_;
  const bool dropped = keep([&](Index row) { return pass_->rows[row].layers > layers_done_; });
  return dropped || std::ranges::contains(pass_->rows, layers_done_, &Pass::Row::exit_layer);
}

bool RowsInPlay::keep_read_rows() {
  read_.assign(pass_->rows.size(), false);
  for (const Pass::Read& read : pass_->reads) read_[read.row] = true;
  for (const Pass::Tap& tap : pass_->taps) {
    if (tap.layers > layers_done_) read_[tap.row] = true;
  }
  return keep([&](Index row) { return read_[row]; });
}

}  // namespace sayso
