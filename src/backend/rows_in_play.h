#pragma once

#include <algorithm>

#include "backend/pass.h"

namespace sayso {

// A pass's active rows: those not yet dropped by an early exit. A row's "place" is its index among
// them, and so its row in the activation matrices.
class RowsInPlay {
 public:
  void begin(const Pass& pass);

  [[nodiscard]] const Pass& pass() const { return *pass_; }
  [[nodiscard]] std::span<const Index> rows() const { return rows_; }  // by place
  [[nodiscard]] Index row_count() const { return std::ssize(rows_); }
  [[nodiscard]] const Pass::Row& row(Index place) const { return pass_->rows[rows_[place]]; }
  [[nodiscard]] Index place_of(Index row) const {
    return std::ranges::lower_bound(rows_, row) - rows_.begin();
  }

  // How many positions past its own a row attends to in the current layer. It is negative past the
  // row's exit layer.
  [[nodiscard]] std::int32_t ahead(Index place) const {
    const Pass::Row& own = row(place);
    return layers_done_ < own.exit_layer ? own.ahead : own.late_context - 1 - own.position;
  }

  // Whether the current layer is the one whose hidden state the tap reads.
  [[nodiscard]] bool is_due(const Pass::Tap& tap) const { return tap.layers == layers_done_ + 1; }

  // See Backend for these two. They return whether any row was dropped or has reached its exit
  // layer, and then old_places() says where each of the rest was.
  bool end_layer();
  bool keep_read_rows();
  [[nodiscard]] std::span<const std::int32_t> old_places() const { return old_places_; }

 private:
  template <class Wanted>
  bool keep(const Wanted& wanted);

  const Pass* pass_ = nullptr;
  std::vector<Index> rows_;
  Index layers_done_ = 0;
  std::vector<std::int32_t> old_places_;
  std::vector<bool> read_;  // by row of the pass
};

}  // namespace sayso
