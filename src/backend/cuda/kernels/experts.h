#pragma once

#include "backend/cuda/kernels/rows.h"
#include "backend/cuda/kernels/stored.h"

// A mixture of experts. Rows are sorted to their experts on the GPU, so the host never waits.
namespace sayso::cuda {

// A softmax over all experts, renormalised over the top k, equals a softmax over the top k alone.
SAYSO_DEVICE void run(const Route& k) {
  constexpr float kLeast = -3e38F;
  const Index row = block().x * kThreads + thread();
  if (row >= k.row_count) return;
  float* logits = k.logits.row(row);
  float top = kLeast;
  float total = 0;
  // A NaN goes into the total, or the same expert could be chosen twice and overflow its list.
  for (Index expert = 0; expert < k.logits.width; ++expert) {
    total += logits[expert] * 0;
    logits[expert] = fmaxf(logits[expert], kLeast);
    top = fmaxf(top, logits[expert]);
  }
  const Index first = row * k.uses.chosen;
  for (Index use = first; use < first + k.uses.chosen; ++use) {
    Index best = 0;
    for (Index expert = 1; expert < k.logits.width; ++expert)
      best = logits[expert] > logits[best] ? expert : best;
    const float share = expf(logits[best] - top);
    logits[best] = -INFINITY;
    total += share;
    k.shares[use] = share * k.scales[best];
    k.uses.lists[best * k.uses.most + count_up(k.uses.counts + best)] =
        static_cast<std::int32_t>(use);
  }
  for (Index use = first; use < first + k.uses.chosen; ++use) k.shares[use] /= total;
}

SAYSO_DEVICE void run(const ScaleRows& k) {
  const float* x = k.in.row(block().x);
  const float largest = over_row<Largest>(k.in.width, 1e-20F, [&](Index i) { return fabsf(x[i]); });
  const float scale = 0x1p14F / largest;
  for (Index i = thread(); i < k.out.pitch; i += kThreads)
    store(i < k.in.width ? x[i] * scale : 0, k.out, block().x, i);
  if (thread() == 0) k.scales[block().x] = scale;
}

template <class Value>
inline constexpr Index kSharedBytes<ExpertProduct<Value>> = sizeof(Operands<Value>);

template <class Value>
SAYSO_DEVICE void run(const ExpertProduct<Value>& k) {
  const Index start = block().x * kTile;
  const Index expert = block().y;
  const Index count = k.uses.counts[expert];
  const auto per_input = static_cast<int>(k.uses_per_input);
  Stored weights = k.weights[block().z * k.experts + expert];
  weights.block = k.block;
  for (Index top = 0; top < count; top += kTile) {
    const std::int32_t* uses = k.uses.lists + expert * k.uses.most + top;
    multiply_stored<Value>(
        within(count, top, kTile),
        [&](Tile<Value>& tile, Index first, int depth) {
          copy_tile(tile, static_cast<int>(round_up(depth, kDepthStep)),
                    [&](int row) -> const Value* {
                      if (top + row >= count) return nullptr;
                      return static_cast<const Value*>(k.in.data) +
                             uses[row] / per_input * k.in.pitch + first;
                    });
        },
        within(k.outputs, start, kTile), weights, [&](int column) { return start + column; },
        [&](float sum, int row, int column) {
          k.out.row(uses[row])[block().z * k.outputs + start + column] =
              sum / k.in_scales[uses[row] / per_input];
        });
  }
}

// Summed in top-k order, so the order within each expert's list cannot change the result.
SAYSO_DEVICE void run(const SumParts& k) {
  const Index first = block().x * k.parts;
  for (Index i = thread(); i < k.out.width; i += kThreads) {
    float sum = 0;
    for (Index part = first; part < first + k.parts; ++part)
      sum += (k.shares != nullptr ? k.shares[part] : 1) * k.in.row(part)[i];
    k.out.row(block().x)[i] = sum;
  }
}

}  // namespace sayso::cuda
