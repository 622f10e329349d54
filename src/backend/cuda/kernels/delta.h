#pragma once

#include "backend/cuda/kernels/numbers.h"

// The gated delta rule, token by token; see the CPU's delta.h. All that does not depend on the
// state is done first, for all tokens at once.
namespace sayso::cuda {

SAYSO_DEVICE void run(const StoreDeltaInputs& k) {
  const RowInfo& row = k.rows[block().x];
  if (!row.fresh) return;
  const float* x = k.in.row(block().x);
  const Index channels = k.layer.inputs.pitch;
  const Index heads = k.layer.value_heads;
  for (Index i = thread(); i < channels; i += kThreads) store(x[i], k.layer.inputs, row.slot, i);
  for (Index head = thread(); head < heads; head += kThreads) {
    const float logit = x[channels + heads + head] + k.decay_biases[head];
    const float log_decay = k.decay_rates[head] * (logit > 20 ? logit : log1pf(expf(logit)));
    float* gates = k.layer.gates.row(row.slot) + 2 * head;
    gates[0] = sigmoid(x[channels + head]);
    gates[1] = log_decay < kLeastLogDecay ? 0 : expf(log_decay);
  }
}

SAYSO_DEVICE void run(const PrepareDelta& k) {
  const DeltaLayer& layer = k.layer;
  const DeltaStep step = k.steps[block().x];
  float* out = k.out.row(block().x);
  const auto convolved = [&](Index channel) {
    float sum = 0;
    SAYSO_UNROLLED for (int tap = 0; tap < 4; ++tap) {
      if (step.slots[tap] < 0) continue;
      sum = fmaf(load(layer.inputs, step.slots[tap], channel),
                 k.filters[tap * layer.inputs.pitch + channel], sum);
    }
    return silu(sum);
  };
  for (Index head = warp(); head < 2 * layer.key_heads; head += kWarps) {  // queries, then keys
    float* x = out + head * layer.key_pitch();
    float squares = 0;
    for (Index i = lane(); i < layer.key_pitch(); i += kLanes) {
      x[i] = i < layer.key_dim ? convolved(head * layer.key_dim + i) : 0;
      squares = fmaf(x[i], x[i], squares);
    }
    const float length = head < layer.key_heads ? 1 / sqrtf(static_cast<float>(layer.key_dim)) : 1;
    const float scale = length / sqrtf(over_lanes<Sum>(squares) + 1e-6F);
    for (Index i = lane(); i < layer.key_pitch(); i += kLanes) x[i] *= scale;
  }
  for (Index i = thread(); i < layer.value_heads * layer.value_dim; i += kThreads)
    out[layer.values_at() + i] = convolved(2 * layer.key_heads * layer.key_dim + i);
  for (Index i = thread(); i < 2 * layer.value_heads; i += kThreads)
    out[layer.gates_at() + i] = layer.gates.row(step.slots[3])[i];
}

// One column of a head's state, in the registers of kKeyLanes lanes. Each lane holds four
// consecutive key dimensions of every kKeyStep.
class DeltaColumn {
 public:
  SAYSO_DEVICE explicit DeltaColumn(const AdvanceDelta& k)
      : k_(k),
        quads_(static_cast<int>(k.layer.key_pitch() / DeltaLayer::kKeyStep)),
        real_(column() < k.layer.value_dim),
        // Spare lanes recompute the first column, since warp shuffles need every lane.
        value_(block().y * k.layer.value_dim + (real_ ? column() : 0)) {}

  SAYSO_DEVICE void run() {
    float* const between_launches = k_.stack.row(DeltaMove::kStackDepth);
    load_state(k_.resumes ? between_launches : nullptr);
    for (Index i = 0; i < k_.move_count; ++i) {
      const auto [kind, first, count] = k_.moves[i];
      if (kind == DeltaMove::clear) load_state(nullptr);
      if (kind == DeltaMove::load) load_state(kept(first));
      if (kind == DeltaMove::save) save_state(kept(first));
      for (Index step = first; step < first + count; ++step) advance(step);
    }
    save_state(between_launches);
  }

 private:
  static constexpr int kMostQuads = DeltaLayer::kLargestHead / DeltaLayer::kKeyStep;
  struct alignas(16) [[gnu::may_alias]] Quad {
    float at[4];
  };

  static SAYSO_DEVICE Index column() {
    return block().x * DeltaLayer::kColumns + thread() / DeltaLayer::kKeyLanes;
  }
  static SAYSO_DEVICE Quad& quad(float* keys, int index) {
    return reinterpret_cast<Quad*>(
        keys)[index * DeltaLayer::kKeyLanes + thread() % DeltaLayer::kKeyLanes];
  }
  [[nodiscard]] SAYSO_DEVICE float* kept(Index state) const {
    return state < DeltaMove::kStackDepth ? k_.stack.row(state)
                                          : k_.snapshots.row(state - DeltaMove::kStackDepth);
  }

  SAYSO_DEVICE void load_state(float* from) {
    SAYSO_UNROLLED for (int i = 0; i < kMostQuads; ++i) {
      const bool stored = from != nullptr && real_ && i < quads_;
      cells_[i] = stored ? quad(from + value_ * k_.layer.key_pitch(), i) : Quad{};
    }
  }

  SAYSO_DEVICE void save_state(float* to) const {
    SAYSO_UNROLLED for (int i = 0; i < kMostQuads; ++i) {
      if (real_ && i < quads_) quad(to + value_ * k_.layer.key_pitch(), i) = cells_[i];
    }
  }

  SAYSO_DEVICE void advance(Index step) {
    const DeltaLayer& layer = k_.layer;
    float* token = k_.tokens.row(step - k_.first_step);
    float* query = token + k_.key_head_of[block().y] * layer.key_pitch();
    float* key = query + layer.key_heads * layer.key_pitch();
    const float value = token[layer.values_at() + value_];
    const float strength = token[layer.gates_at() + 2 * block().y];
    const float decay = token[layer.gates_at() + 2 * block().y + 1];
    const Index row = k_.steps[step].row;
    Quad keys[kMostQuads] = {};
    Quad queries[kMostQuads] = {};
    float recalled = 0;
    SAYSO_UNROLLED for (int i = 0; i < kMostQuads; ++i) {
      if (i >= quads_) continue;
      keys[i] = quad(key, i);
      queries[i] = quad(query, i);
      SAYSO_UNROLLED for (int j = 0; j < 4; ++j) recalled =
          fmaf(cells_[i].at[j] *= decay, keys[i].at[j], recalled);
    }
    const float change = (value - over_lanes<Sum, DeltaLayer::kKeyLanes>(recalled)) * strength;
    float out = 0;
    SAYSO_UNROLLED for (int i = 0; i < kMostQuads; ++i) {
      if (i >= quads_) continue;
      SAYSO_UNROLLED for (int j = 0; j < 4; ++j) {
        cells_[i].at[j] = fmaf(keys[i].at[j], change, cells_[i].at[j]);
        out = fmaf(cells_[i].at[j], queries[i].at[j], out);
      }
    }
    if (row < 0) return;
    out = over_lanes<Sum, DeltaLayer::kKeyLanes>(out);
    if (real_ && thread() % DeltaLayer::kKeyLanes == 0) k_.out.row(row)[value_] = out;
  }

  const AdvanceDelta& k_;
  const int quads_;
  const bool real_;
  const Index value_;  // among those of all heads
  Quad cells_[kMostQuads] = {};
};

SAYSO_DEVICE void run(const AdvanceDelta& k) {
  DeltaColumn(k).run();
}

}  // namespace sayso::cuda
