#pragma once

#include "backend/cpu/kernels/kernels.h"

namespace sayso::cpu {

// The AVX-512 VNNI kernels, with the int8 GEMM done by oneDNN, which can use AMX. The sums are
// exact and its blocked layout is our panel, so the bits are the same.
const Kernels& onednn_kernels();

}  // namespace sayso::cpu
