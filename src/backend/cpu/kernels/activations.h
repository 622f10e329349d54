#pragma once

#include "backend/cpu/kernels/vectors.h"

namespace sayso::cpu::SAYSO_ISA {

// Propagates NaN, which min and max would not.
HWY_INLINE Floats clamped(Floats x, float low, float high) {
  x = hn::IfThenElse(x < hn::Set(kF, low), hn::Set(kF, low), x);
  return hn::IfThenElse(x > hn::Set(kF, high), hn::Set(kF, high), x);
}

// x / (1 + 2^exponent).
HWY_INLINE Floats damped(Floats x, Floats exponent) {
  return x / (hn::Set(kF, 1.0F) + power_of_two<6>(hn::Min(exponent, hn::Set(kF, 126.0F))));
}

HWY_INLINE Floats silu(Floats x) {
  return damped(x, x * hn::Set(kF, -kLog2E));
}

HWY_INLINE Floats sigmoid(Floats x) {
  return damped(hn::Set(kF, 1.0F), x * hn::Set(kF, -kLog2E)) + x * hn::Zero(kF);  // keeps a NaN
}

// x * (1 + tanh(u)) / 2 is x * sigmoid(2 * u).
HWY_INLINE Floats gelu_tanh(Floats x) {
  constexpr float kSlope = -2 * 0.797884561F * kLog2E;
  return damped(x, x * hn::MulAdd(x * x, hn::Set(kF, 0.044715F * kSlope), hn::Set(kF, kSlope)));
}

inline void geglu(float* gates, const float* values, Index width) {
  for (Index i = 0; i < width; i += kLanes) {
    hn::StoreU(gelu_tanh(hn::LoadU(kF, gates + i)) * hn::LoadU(kF, values + i), kF, gates + i);
  }
}

inline void soft_cap(float* x, float cap) {
  for (Index i = 0; i < kWidthStep; i += kLanes) {
    const Floats share = sigmoid(hn::LoadU(kF, x + i) * hn::Set(kF, 2 / cap));
    hn::StoreU(hn::MulSub(share, hn::Set(kF, 2 * cap), hn::Set(kF, cap)), kF, x + i);
  }
}

// GELU(x) = max(x, 0) - bump(|x|), where the bump has vanished at 5. A polynomial gives the bump to
// within 1e-5. Several vectors are interleaved to hide the latency of its dependent steps.
template <Index Count>
HWY_INLINE void gelu(Floats (&x)[Count]) {
  constexpr float kBump[] = {1.55239937e-02F,  -3.75665143e-02F, 3.72489922e-02F,  -1.66269759e-02F,
                             -4.95552774e-04F, 4.51131087e-03F,  -1.97045324e-03F, 1.09888128e-05F,
                             2.12562910e-04F,  -3.64399760e-05F, -7.57682009e-06F, 1.90657150e-06F};
  Floats offsets[Count];
  Floats squares[Count];
  Floats series[Count][2];  // of the even and the odd powers
  SAYSO_UNROLL for (Index i = 0; i < Count; ++i) {
    offsets[i] = hn::Min(hn::Abs(x[i]), hn::Set(kF, 5.0F)) - hn::Set(kF, 2.5F);
    squares[i] = offsets[i] * offsets[i];
  }
  SAYSO_UNROLL for (int k = 11; k >= 0; --k) {
    SAYSO_UNROLL for (Index i = 0; i < Count; ++i) {
      Floats& sum = series[i][k % 2];
      sum = k >= 10 ? hn::Set(kF, kBump[k]) : hn::MulAdd(sum, squares[i], hn::Set(kF, kBump[k]));
    }
  }
  SAYSO_UNROLL for (Index i = 0; i < Count; ++i) {
    const Floats positive = hn::IfThenZeroElse(x[i] < hn::Zero(kF), x[i]);  // keeps a NaN
    x[i] = positive - hn::MulAdd(series[i][1], offsets[i], series[i][0]);
  }
}

}  // namespace sayso::cpu::SAYSO_ISA
