#pragma once

#include <cmath>

#include "backend/cuda/kernels/kernels.h"

// All that kernels ask of the hardware. gpu/intrinsics.cuh gives it on a GPU, and the tests emulate
// it, so that the very same kernels run on the host.
#ifdef __CUDACC__
#define SAYSO_DEVICE __device__ __forceinline__
#define SAYSO_DEVICE_CALL __device__ __noinline__
#define SAYSO_PRIMITIVE SAYSO_DEVICE
#define SAYSO_UNROLLED _Pragma("unroll")
#else
#define SAYSO_DEVICE inline
#define SAYSO_DEVICE_CALL inline
#define SAYSO_PRIMITIVE
#define SAYSO_UNROLLED
#endif

namespace sayso::cuda {

SAYSO_PRIMITIVE int thread();
SAYSO_PRIMITIVE Grid block();
SAYSO_PRIMITIVE void* shared_memory();  // kSharedBytes of the kernel
SAYSO_PRIMITIVE void sync_block();
SAYSO_PRIMITIVE int count_up(std::int32_t* counter);  // atomically; returns the old value

SAYSO_PRIMITIVE Half to_half(float x);  // to the nearest
SAYSO_PRIMITIVE float to_float(Half x);

// All lanes of a warp call these together.
SAYSO_PRIMITIVE void sync_warp();
SAYSO_PRIMITIVE float from_partner(float own, int gap);  // butterfly shuffle, from lane ^ gap

// A lane's share of four 8 x 8 fp16 matrices: of each, two neighbours in row lane / 4, from column
// lane % 4 * 2 on.
struct Fragment {
  std::uint32_t pairs[4];
};
// ldmatrix: each group of eight lanes gives the row addresses of one matrix.
SAYSO_PRIMITIVE Fragment load_fragment(const Half* row);
SAYSO_PRIMITIVE Fragment load_transposed(const Half* row);
// sums += a * b', as mma.m16n8k16. `a` is 16 x 16, with its 8 x 8 quarters in column-major order,
// and `b` is 8 x 16. A lane's sums lie where its pairs of the first two quarters do.
SAYSO_PRIMITIVE void multiply_fragments(const Fragment& a, std::uint32_t b_left,
                                        std::uint32_t b_right, float (&sums)[4]);

template <class Kernel>
inline constexpr Index kSharedBytes = kWarps * sizeof(float);

SAYSO_DEVICE int lane() {
  return thread() % kLanes;
}

SAYSO_DEVICE int warp() {
  return thread() / kLanes;
}

struct Sum {
  static SAYSO_DEVICE float join(float a, float b) { return a + b; }
};
struct Largest {
  static SAYSO_DEVICE float join(float a, float b) { return fmaxf(a, b); }
};

// Reductions give every thread the same bits, which depend on nothing but the values.
template <class Join, int Lanes = kLanes>
SAYSO_DEVICE float over_lanes(float x) {
  SAYSO_UNROLLED for (int gap = 1; gap < Lanes; gap *= 2) x = Join::join(x, from_partner(x, gap));
  return x;
}

template <class Join>
SAYSO_DEVICE float over_block(float x) {
  auto* by_warp = static_cast<float*>(shared_memory());
  x = over_lanes<Join>(x);
  sync_block();  // the last reduction may still be being read
  if (lane() == 0) by_warp[warp()] = x;
  sync_block();
  return Join::join(Join::join(by_warp[0], by_warp[1]), Join::join(by_warp[2], by_warp[3]));
}

}  // namespace sayso::cuda
