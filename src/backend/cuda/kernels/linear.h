#pragma once

#include "backend/cuda/kernels/numbers.h"

// Activation quantisation and the epilogue around an int8 GEMM. See cpu/kernels/rounding.h.
namespace sayso::cuda {

// One Hadamard block of x * factors, from `start` on. A lane has every kLanes-th value. Returns its
// sum of the squares of x.
template <int Count>
SAYSO_DEVICE float rotate(const QuantiseRows& k, Index start, float (&v)[Count]) {
  const float* x = k.in.row(block().x);
  float squares = 0;
  SAYSO_UNROLLED for (int i = 0; i < Count; ++i) {
    const Index at = start + i * kLanes + lane();
    const float value = at < k.in.width ? x[at] : 0;
    squares = fmaf(value, value, squares);
    v[i] = value * k.factors[at];
  }
  SAYSO_UNROLLED for (int gap = 1; gap < kLanes; gap *= 2) {
    const float sign = (lane() & gap) != 0 ? -1 : 1;
    SAYSO_UNROLLED for (float& value : v) value = fmaf(value, sign, from_partner(value, gap));
  }
  SAYSO_UNROLLED for (int gap = 1; gap < Count; gap *= 2) {
    SAYSO_UNROLLED for (int i = 0; i < Count; ++i) {
      if ((i & gap) != 0) continue;
      const float sum = v[i] + v[i + gap];
      v[i + gap] = v[i] - v[i + gap];
      v[i] = sum;
    }
  }
  return squares;
}

// A row with more blocks than warps is rotated twice, since it may not fit in shared memory.
template <int Size>
SAYSO_DEVICE void round_row(const QuantiseRows& k) {
  constexpr int kCount = Size / kLanes;
  float v[kCount] = {};
  float squares = 0;
  float largest = 1e-30F;
  for (Index start = warp() * Size; start < k.padded_width; start += kWarps * Size) {
    squares += rotate(k, start, v);
    SAYSO_UNROLLED for (const float value : v) largest = fmaxf(largest, fabsf(value));
  }
  squares = over_block<Sum>(squares);
  const float step = over_block<Largest>(largest) / 127;
  const float inverse = 1 / step;
  std::int8_t* out = k.out + block().x * k.padded_width;
  for (Index start = warp() * Size; start < k.padded_width; start += kWarps * Size) {
    if (k.padded_width > kWarps * Size) rotate(k, start, v);
    SAYSO_UNROLLED for (int i = 0; i < kCount; ++i) {
      // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
      out[start + i * kLanes + lane()] =
          static_cast<std::int8_t>(std::bit_cast<std::int32_t>(fmaf(v[i], inverse, 0x1.8p23F)));
    }
  }
  if (thread() != 0) return;
  const float norm = k.normalises ? inverse_rms(squares, k.in.width, k.epsilon) : 1;
  // Integers cannot carry a NaN, so the scale does.
  k.scales[block().x] = step / sqrtf(static_cast<float>(Size)) * norm + squares * 0;
}

SAYSO_DEVICE void run(const QuantiseRows& k) {
  if (k.padded_width % 512 == 0) return round_row<512>(k);
  if (k.padded_width % 256 == 0) return round_row<256>(k);
  if (k.padded_width % 128 == 0) return round_row<128>(k);
  round_row<64>(k);
}

SAYSO_DEVICE float biased_sum(const Finish& k, Index column) {
  const Index at = block().x * k.pitch + column;
  const float sum = k.row_scales == nullptr
                        ? static_cast<const float*>(k.sums)[at]
                        : static_cast<float>(static_cast<const std::int32_t*>(k.sums)[at]) *
                              (k.row_scales[block().x] * k.column_scales[column]);
  return clamped(k.bias != nullptr ? sum + k.bias[column] : sum, k.range);
}

// All loads come first, so that they wait for memory together.
SAYSO_DEVICE void run(const Finish& k) {
  constexpr int kCount = Finish::kColumns / kThreads;
  const Index first = block().y * Finish::kColumns + thread();
  float* out = k.out.row(block().x);
  float sums[kCount];
  float factors[kCount];
  float bases[kCount];
  SAYSO_UNROLLED for (int i = 0; i < kCount; ++i) {
    const Index column = first + i * kThreads;
    const bool within = column < k.out.width;
    sums[i] = within ? biased_sum(k, column) : 0;
    factors[i] = within && is_gated(k.activation) ? biased_sum(k, k.out.width + column) : 1;
    bases[i] = within && k.add ? out[column] : 0;
  }
  SAYSO_UNROLLED for (int i = 0; i < kCount; ++i) {
    if (const Index column = first + i * kThreads; column < k.out.width)
      out[column] = activated(sums[i], k.activation) * factors[i] + bases[i];
  }
}

}  // namespace sayso::cuda
