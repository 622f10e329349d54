#pragma once

#include <bit>

#include "backend/cuda/kernels/simt.h"

// Scalar arithmetic. All of it propagates NaN.
namespace sayso::cuda {

SAYSO_DEVICE float load(const void* values, Format format, Index at) {
  if (format == Format::f32) return static_cast<const float*>(values)[at];
  const Half stored = static_cast<const Half*>(values)[at];
  return format == Format::f16 ? to_float(stored)
                               : std::bit_cast<float>(std::uint32_t{stored.bits} << 16);
}

SAYSO_DEVICE float load(const View& view, Index row, Index column) {
  return load(view.data, view.format, row * view.pitch + column);
}

SAYSO_DEVICE Half to_bfloat(float x) {
  constexpr std::uint32_t kNan = 0x7FC00000;  // a GPU's own has all bits set, and would wrap around
  const std::uint32_t bits = std::isnan(x) ? kNan : std::bit_cast<std::uint32_t>(x) + 0x8000;
  return {static_cast<std::uint16_t>(bits >> 16)};
}

SAYSO_DEVICE void store(float x, const View& view, Index row, Index column) {
  const Index at = row * view.pitch + column;
  if (view.format == Format::f32) {
    static_cast<float*>(view.data)[at] = x;
  } else {
    static_cast<Half*>(view.data)[at] = view.format == Format::f16 ? to_half(x) : to_bfloat(x);
  }
}

SAYSO_DEVICE void store(float x, float* out) {
  *out = x;
}

SAYSO_DEVICE void store(float x, Half* out) {
  *out = to_half(x);
}

SAYSO_DEVICE float clamped(float x, Range range) {
  return x < range.low ? range.low : x > range.high ? range.high : x;
}

SAYSO_DEVICE float inverse_rms(float squares, Index count, float epsilon) {
  return 1 / sqrtf(squares / static_cast<float>(count) + epsilon);
}

SAYSO_DEVICE float sigmoid(float x) {
  return 1 / (1 + expf(-x));
}

SAYSO_DEVICE float silu(float x) {
  return x * sigmoid(x);
}

// For a GLU, this is the activation of the gate alone.
SAYSO_DEVICE float activated(float x, Activation activation) {
  switch (activation) {
    case Activation::gelu:
      return x / 2 * (1 + erff(x * 0.707106781F));
    case Activation::gelu_tanh:
    case Activation::geglu:
      return x * sigmoid(2 * 0.797884561F * (x + 0.044715F * x * x * x));
    case Activation::sigmoid:
      return sigmoid(x);
    case Activation::silu:
    case Activation::swiglu:
      return silu(x);
    default:
      return x;
  }
}

SAYSO_DEVICE float capped(float x, float cap) {
  return cap > 0 ? cap * tanhf(x / cap) : x;
}

}  // namespace sayso::cuda
