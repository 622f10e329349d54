#pragma once

#include "base/types.h"

// A pass's token trees as kernels take them, in plain data for both CPU and GPU.
namespace sayso {

// Attention sums over pages of keys that start at multiples of this position, so the order of a
// row's sums does not depend on where its tree branches or on what was cached.
inline constexpr Index kPageKeys = 64;

struct KeyPage {
  Index first_row;  // the rows whose paths run through these keys
  Index end_row;
  Index first_position;
  Index count;
  std::int32_t slots[kPageKeys];
};

// One token's step of the gated delta rule.
struct DeltaStep {
  std::int32_t slots[4];  // KV slots of 3 ancestors and itself, for the convolution; < 0 if none
  std::int32_t row;       // of the output, or negative if only the state is wanted
};

// One operation on a delta rule's state. Saved states are numbered: first the stack of the tree
// walk, then the snapshots.
struct DeltaMove {
  static constexpr Index kStackDepth = 24;  // each level at least halves the subtree

  enum Kind { clear, load, save, advance };
  Kind kind;
  Index first = 0;  // a state, or a step
  Index count = 0;  // of steps
};

// A floor on log(decay): below it the state is as good as gone, and would become denormal.
inline constexpr float kLeastLogDecay = -40;

}  // namespace sayso
