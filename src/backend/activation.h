#pragma once

namespace sayso {

// The activation that is fused into a linear layer's matmul.
enum class Activation {
  none,
  gelu,  // the exact one, with the normal distribution
  gelu_tanh,
  sigmoid,
  silu,
  swiglu,  // silu(first part) * second part
  geglu,   // gelu_tanh(first part) * second part
};

constexpr bool is_gated(Activation activation) {
  return activation >= Activation::swiglu;
}

}  // namespace sayso
