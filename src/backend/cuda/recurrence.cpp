#include "backend/cuda/recurrence.h"

namespace sayso::cuda {

struct RecurrenceStore::Layer final : Recurrence {
  DeltaLayer sizes = {};
  const Slots::Part* gates = nullptr;
  const Slots::Part* inputs = nullptr;
  Index state_offset = 0;  // within a snapshot
  const float* filters = nullptr;
  const float* decay_rates = nullptr;
  const float* decay_biases = nullptr;
  const std::int32_t* key_head_of = nullptr;
  RmsNorm out_norm;

  [[nodiscard]] DeltaLayer with_store() const {
    DeltaLayer whole = sizes;
    whole.inputs = inputs->from();
    whole.gates = {gates->memory.data<float>(), gates->width};
    return whole;
  }
};

std::unique_ptr<Recurrence> RecurrenceStore::add_layer(const RecurrenceSpec& spec) {
  spec.check(DeltaLayer::kLargestHead);
  Memory& memory = workspace_.memory;
  auto layer = std::make_unique<Layer>();
  layer->sizes = {spec.key_heads, spec.value_heads, spec.key_dim, spec.value_dim, {}, {}};
  layer->gates = &slots.add({Format::f32, 1, 2 * spec.value_heads});
  layer->inputs = &slots.add({workspace_.exact() ? Format::f32 : Format::bf16, 1, spec.channels()});
  layer->state_offset = snapshot_floats_;
  layer->filters = memory.constant(spec.filters_by_tap());
  layer->decay_rates = memory.constant(spec.decay_rates);
  layer->decay_biases = memory.constant(spec.decay_biases);
  std::vector<std::int32_t> key_head_of(spec.value_heads);
  for (Index head = 0; head < spec.value_heads; ++head) key_head_of[head] = spec.key_head_of(head);
  layer->key_head_of = memory.constant(key_head_of);
  layer->out_norm = workspace_.on_gpu(spec.out_norm);

  walk_.add_layer(spec.depth);
  snapshot_floats_ += layer->sizes.state_floats();
  workspace_.matrix(stack_, DeltaMove::kStackDepth + 1, layer->sizes.state_floats());
  workspace_.matrix(workspace_.sums, workspace_.max_rows, layer->sizes.token_floats());
  return layer;
}

Index RecurrenceStore::bytes_per_slot() const {
  return slots.bytes_per_slot() + slots.bytes_per_slot() / DeltaWalk::kSnapshotShare;
}

void RecurrenceStore::reserve_slots(Index count) {
  if (snapshot_floats_ == 0) return;
  slots.reserve(count);
  const Index snapshots = walk_.reserve_snapshots(count * slots.bytes_per_slot(),
                                                  snapshot_floats_ * Index{sizeof(float)});
  workspace_.matrix(snapshots_, snapshots, snapshot_floats_);
}

void RecurrenceStore::begin() {
  if (snapshot_floats_ == 0) return;
  walk_.build(workspace_.pass());
  std::vector<DeltaMove> moves;
  launches_.assign(1, {0, 0});
  for (DeltaMove move : walk_.moves()) {
    do {
      if (move.count > 0 && launches_.back().steps == workspace_.max_rows)
        launches_.push_back({std::ssize(moves), move.first});
      Launch& launch = launches_.back();
      const Index steps = std::min(move.count, workspace_.max_rows - launch.steps);
      moves.push_back({move.kind, move.first, steps});
      ++launch.moves;
      launch.steps += steps;
      move.first += steps;
      move.count -= steps;
    } while (move.count > 0);
  }
  workspace_.memory.upload(moves, moves_);
}

void RecurrenceStore::select_rows() {
  if (snapshot_floats_ == 0) return;
  walk_.select_rows(workspace_.rows());
  workspace_.memory.upload(walk_.steps(), steps_);
}

void RecurrenceStore::write_cache(const Recurrence& handle, Matrix inputs) {
  const auto& layer = static_cast<const Layer&>(handle);
  workspace_.for_each_row(StoreDeltaInputs{layer.with_store(), inputs, workspace_.row_infos,
                                           layer.decay_rates, layer.decay_biases});
}

void RecurrenceStore::recur(const Recurrence& handle, Matrix out) {
  const auto& layer = static_cast<const Layer&>(handle);
  const DeltaLayer whole = layer.with_store();
  const Matrix tokens{workspace_.sums.data<float>(), whole.token_floats()};
  const Matrix stack{stack_.data<float>(), whole.state_floats()};
  float* snapshots = snapshots_.size > 0 ? snapshots_.data<float>() + layer.state_offset : nullptr;
  const auto* steps = steps_.data<DeltaStep>();
  for (const Launch& launch : launches_) {
    workspace_.launch(PrepareDelta{whole, steps + launch.first_step, layer.filters, tokens},
                      {launch.steps});
    workspace_.launch(AdvanceDelta{whole,
                                   layer.key_head_of,
                                   moves_.data<DeltaMove>() + launch.first_move,
                                   launch.moves,
                                   steps,
                                   launch.first_step,
                                   tokens,
                                   stack,
                                   {snapshots, snapshot_floats_},
                                   launch.first_move > 0,
                                   out},
                      {ceil_div(whole.value_dim, DeltaLayer::kColumns), whole.value_heads});
  }
  workspace_.for_each_row(Normalise{out, out, whole.value_dim, layer.out_norm}, whole.value_heads);
  walk_.finish_layer();
}

}  // namespace sayso::cuda
