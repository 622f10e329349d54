#pragma once

#include "backend/cpu/workspace.h"

namespace sayso::cpu {

void reserve_for_head(Workspace& workspace, const Tensor& weights);

// Fills `reads` in float32. Row i of `in` is row rows[i] of the pass, and `rows` is sorted.
void read_head(const Workspace& workspace, const Norm& norm, const Tensor& weights,
               const Matrix& in, std::span<const Index> rows, std::span<const Pass::Read> reads);

}  // namespace sayso::cpu
