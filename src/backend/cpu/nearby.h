#pragma once

#include "backend/cpu/workspace.h"

// Local attention and causal convolution, which take the pass as one sequence. See Backend.
namespace sayso::cpu {

void attend_nearby(const Workspace& workspace, const NearbySpec& spec, const Matrix& keys,
                   const Matrix& values, const Matrix& queries, Matrix& out);
void convolve(const Workspace& workspace, const ConvolutionSpec& spec, const Matrix& in,
              Matrix& out);

}  // namespace sayso::cpu
