#pragma once

#include "backend/cpu/workspace.h"

namespace sayso::cpu {

// Lays a linear's outputs out in panels. Stacked parts follow one another. Where one gates the
// other, each panel holds 32 gates and then their 32 values, so that one thread has both. Spare
// columns are zero.
class Columns {
 public:
  explicit Columns(LinearSpec spec);

  [[nodiscard]] const Norm& norm() const { return spec_.norm; }
  // A clamp lies between the norm and the weights, and keeps its gains from being folded in.
  [[nodiscard]] bool clamps_inputs() const { return spec_.input_bounds.clamps(); }
  [[nodiscard]] float gain(Index input) const {
    return !clamps_inputs() && input < std::ssize(norm().gains) ? norm().gains[input] : 1;
  }
  [[nodiscard]] Index inputs() const { return spec_.parts.front().weights.width; }
  [[nodiscard]] Index width() const { return round_up(inputs(), kWidthStep); }
  [[nodiscard]] Index panels() const { return panels_; }

  void decode(const Kernels& kernels, Index column, float* out) const;  // width() values

  // out = clamp(norm(x)), with zeros up to width().
  void prepare(const Workspace& workspace, const float* x, float* out) const;

  // The end of a panel's product, for the rows from `first_row` on. The scales are left unset.
  [[nodiscard]] Finish finish(Index panel, Matrix& out, Index first_row, bool add) const;

 private:
  // The part and its row that give a column. The part is null for a spare column.
  [[nodiscard]] std::pair<const LinearSpec::Part*, Index> source(Index column) const;
  [[nodiscard]] bool gated() const { return is_gated(spec_.activation); }

  LinearSpec spec_;
  Index panels_ = 0;
  std::vector<float> biases_;  // by column
};

}  // namespace sayso::cpu
