#pragma once

#include "backend/cpu/workspace.h"
#include "backend/weight_cache.h"

namespace sayso::cpu {

struct CpuLinear : Linear {
  // out = linear(in), or out += linear(in), over the first `rows` rows.
  virtual void apply(const Matrix& in, Index rows, Matrix& out, bool add) const = 0;
};

// Hadamard-rotated int8 weights, packed once and kept in the weight cache.
std::unique_ptr<CpuLinear> make_int8_linear(const LinearSpec& spec, Workspace& workspace,
                                            WeightCache& cache);

// The reference: decodes the checkpoint's own values in every pass.
std::unique_ptr<CpuLinear> make_f32_linear(const LinearSpec& spec, Workspace& workspace);

}  // namespace sayso::cpu
