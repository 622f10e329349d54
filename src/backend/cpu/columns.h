#pragma once

#include "backend/cpu/workspace.h"

namespace sayso::cpu {

// Lays a linear layer's output channels (columns) out in GEMM panels. Fused projections follow one
// another. For a GLU, each panel holds 32 gates and then their 32 values, so that one thread has
// both. Padding columns are zero.
class Columns {
 public:
  explicit Columns(LinearSpec spec);

  [[nodiscard]] const LinearSpec& spec() const { return spec_; }
  [[nodiscard]] Index width() const { return round_up(spec_.inputs(), kWidthStep); }
  [[nodiscard]] Index panels() const { return panels_; }

  void decode(const Kernels& kernels, Index column, float* out) const;  // width() values

  // out = clamp(norm(x)), with zeros up to width().
  void prepare(const Workspace& workspace, const float* x, float* out) const;

  // The GEMM epilogue of a panel, for the rows from `first_row` on. The scales are left unset.
  [[nodiscard]] Finish finish(Index panel, Matrix& out, Index first_row, bool add) const;

 private:
  // The projection and the weight row that give a column. The projection is null for padding.
  [[nodiscard]] std::pair<const LinearSpec::Part*, Index> source(Index column) const;
  [[nodiscard]] bool gated() const { return is_gated(spec_.activation); }

  LinearSpec spec_;
  Index panels_ = 0;
  std::vector<float> biases_;  // by column
};

}  // namespace sayso::cpu
