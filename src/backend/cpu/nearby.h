#pragma once

#include "backend/cpu/workspace.h"

// The operations that mix a row with the few before it in the pass. See Backend.
namespace sayso::cpu {

void attend_nearby(const Workspace& workspace, const NearbySpec& spec, const Matrix& keys,
                   const Matrix& values, const Matrix& queries, Matrix& out);
void convolve(const Workspace& workspace, const ConvolutionSpec& spec, const Matrix& in,
              Matrix& out);

}  // namespace sayso::cpu
