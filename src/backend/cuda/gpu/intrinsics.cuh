#pragma once

#include <cuda_fp16.h>

#include "backend/cuda/kernels/simt.h"

namespace sayso::cuda {

SAYSO_DEVICE int thread() {
  __builtin_assume(threadIdx.x < kThreads);
  return static_cast<int>(threadIdx.x);
}

SAYSO_DEVICE Grid block() {
  return {blockIdx.x, blockIdx.y, blockIdx.z};
}

SAYSO_DEVICE void* shared_memory() {
  extern __shared__ __align__(16) unsigned char memory[];
  return memory;
}

SAYSO_DEVICE void sync_block() {
  __syncthreads();
}

SAYSO_DEVICE int count_up(std::int32_t* counter) {
  return atomicAdd(counter, 1);
}

SAYSO_DEVICE Half to_half(float x) {
  return {__half_as_ushort(__float2half_rn(x))};
}

SAYSO_DEVICE float to_float(Half x) {
  return __half2float(__ushort_as_half(x.bits));
}

SAYSO_DEVICE void sync_warp() {
  __syncwarp();
}

SAYSO_DEVICE float from_partner(float own, int gap) {
  return __shfl_xor_sync(0xFFFFFFFF, own, gap);
}

#define SAYSO_LOAD_MATRICES(modifier)                                                         \
  Fragment f;                                                                                 \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" modifier ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(f.pairs[0]), "=r"(f.pairs[1]), "=r"(f.pairs[2]), "=r"(f.pairs[3])       \
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))                    \
               : "memory");                                                                   \
  return f

SAYSO_DEVICE Fragment load_fragment(const Half* row) {
  SAYSO_LOAD_MATRICES("");
}

SAYSO_DEVICE Fragment load_transposed(const Half* row) {
  SAYSO_LOAD_MATRICES(".trans");
}

SAYSO_DEVICE void multiply_fragments(const Fragment& a, std::uint32_t b_left, std::uint32_t b_right,
                                     float (&sums)[4]) {
  asm volatile(
#if __CUDA_ARCH__ >= 800
      "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
#else  // Turing's fp16 mma has k = 8, not 16
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3};\n"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%6, %7}, {%9}, {%0, %1, %2, %3};"
#endif
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.pairs[0]), "r"(a.pairs[1]), "r"(a.pairs[2]), "r"(a.pairs[3]), "r"(b_left),
        "r"(b_right));
}

}  // namespace sayso::cuda
