#include "backend/cpu/recurrence.h"

#include <cmath>

#include "base/parallel.h"

namespace sayso::cpu {
namespace {

constexpr Index kTokenScratch = 4 * (kDeltaTokens + 1) * kMaxHeadDim;

float softplus(float x) {
  return x > 20 ? x : std::log1p(std::exp(x));
}

}  // namespace

struct RecurrenceStore::Handle final : Recurrence {
  explicit Handle(const Layer& of) : layer(of) {}
  const Layer& layer;
};

std::unique_ptr<Recurrence> RecurrenceStore::add_layer(const RecurrenceSpec& spec) {
  spec.check(kMaxHeadDim);
  const Index channels = spec.channels();
  std::vector<float> filters = spec.filters_by_tap();
  filters.resize(filters.size() + kMostLanes);

  const Index inputs_at = round_up(2 * spec.value_heads * Index{sizeof(float)}, 64);
  const Index record_bytes =
      inputs_at + round_up((channels + kMostLanes) * kernels_.value_bytes, 64);
  const Index head_floats = spec.key_dim * round_up(spec.value_dim, kWidthStep);
  layers_.push_back({spec, std::move(filters), inputs_at, record_bytes, record_bytes_, head_floats,
                     snapshot_floats_});
  walk_.add_layer(spec.depth);
  record_bytes_ += record_bytes;
  snapshot_floats_ += spec.value_heads * head_floats;
  workspace_.per_thread.reserve(kTokenScratch + (1 + DeltaMove::kStackDepth) * head_floats);
  return std::make_unique<Handle>(layers_.back());
}

void RecurrenceStore::reserve_slots(Index count) {
  if (layers_.empty()) return;
  store_ = Mapping::zeroed(round_up(count, Records::kGroup) * record_bytes_);
  const Index bytes = snapshot_floats_ * Index{sizeof(float)};
  snapshots_ = Mapping::zeroed(walk_.reserve_snapshots(count * record_bytes_, bytes) * bytes);
}

Records RecurrenceStore::records(const Layer& layer) const {
  return {store_.data() + layer.offset * Records::kGroup, record_bytes_ * Records::kGroup,
          layer.record_bytes};
}

void RecurrenceStore::export_slot(Slot slot, std::vector<float>& contents) const {
  for (const Layer& layer : layers_) {
    const std::byte* record = records(layer).at(slot);
    std::copy_n(reinterpret_cast<const float*>(record), 2 * layer.spec.value_heads,
                std::back_inserter(contents));
    kernels_.load(record + layer.inputs_at, layer.spec.channels(),
                  &*contents.insert(contents.end(), layer.spec.channels(), 0));
  }
}

void RecurrenceStore::import_slot(Slot slot, std::span<const float> contents) {
  walk_.forget(slot);
  const float* end = contents.data() + contents.size();
  for (auto layer = layers_.end(); layer != layers_.begin();) {
    --layer;
    std::byte* record = records(*layer).at(slot);
    kernels_.store(end -= layer->spec.channels(), layer->spec.channels(),
                   record + layer->inputs_at);
    std::copy_n(end -= 2 * layer->spec.value_heads, 2 * layer->spec.value_heads,
                reinterpret_cast<float*>(record));
  }
}

void RecurrenceStore::begin() {
  if (!layers_.empty()) walk_.build(workspace_.pass());
}

void RecurrenceStore::select_rows() {
  if (!layers_.empty()) walk_.select_rows(workspace_.rows());
}

void RecurrenceStore::write_cache(const Recurrence& handle, const Matrix& inputs) {
  const Layer& layer = static_cast<const Handle&>(handle).layer;
  const RecurrenceSpec& spec = layer.spec;
  for_each_item(workspace_.threads, workspace_.row_count(), [&](Index row, int /*thread*/) {
    if (!workspace_.row(row).fresh) return;
    std::byte* record = records(layer).at(workspace_.row(row).slot);
    kernels_.store(inputs.row(row), spec.channels(), record + layer.inputs_at);
    const float* logits = inputs.row(row) + spec.channels();
    auto* gates = reinterpret_cast<float*>(record);
    for (Index head = 0; head < spec.value_heads; ++head) {
      const float log_decay = spec.decay_rates[head] *
                              softplus(logits[spec.value_heads + head] + spec.decay_biases[head]);
      gates[2 * head] = 1 / (1 + std::exp(-logits[head]));
      gates[2 * head + 1] = log_decay < kLeastLogDecay ? 0 : std::exp(log_decay);
    }
  });
}

void RecurrenceStore::run_head(const Layer& layer, Index head, float* scratch, Matrix& out) const {
  const RecurrenceSpec& spec = layer.spec;
  const Index key_head = spec.key_head_of(head);
  const Index keys = spec.key_heads * spec.key_dim;
  const Index floats = layer.head_floats;
  DeltaTask task{.steps = nullptr,
                 .step_count = 0,
                 .records = records(layer),
                 .inputs_at = layer.inputs_at,
                 .filters = layer.filters.data(),
                 .channels = spec.channels(),
                 .head = head,
                 .query_at = key_head * spec.key_dim,
                 .key_at = keys + key_head * spec.key_dim,
                 .value_at = 2 * keys + head * spec.value_dim,
                 .key_dim = spec.key_dim,
                 .value_dim = spec.value_dim,
                 .gains = spec.out_norm.gains.data(),
                 .epsilon = spec.out_norm.epsilon,
                 .state = scratch + kTokenScratch,
                 .out = out.row(0) + head * spec.value_dim,
                 .out_stride = out.stride,
                 .scratch = scratch};
  const auto kept = [&](Index state) {
    if (state < DeltaMove::kStackDepth) return task.state + (1 + state) * floats;
    return snapshots_.data<float>() + (state - DeltaMove::kStackDepth) * snapshot_floats_ +
           layer.state_offset + head * floats;
  };
  for (const auto [kind, first, count] : walk_.moves()) {
    if (kind == DeltaMove::clear) std::fill_n(task.state, floats, 0.0F);
    if (kind == DeltaMove::load) std::copy_n(kept(first), floats, task.state);
    if (kind == DeltaMove::save) std::copy_n(task.state, floats, kept(first));
    if (kind != DeltaMove::advance) continue;
    task.steps = &walk_.steps()[first];
    task.step_count = count;
    kernels_.advance(task);
  }
}

void RecurrenceStore::recur(const Recurrence& handle, Matrix& out) {
  const Layer& layer = static_cast<const Handle&>(handle).layer;
  for_each_item(workspace_.threads, layer.spec.value_heads, [&](Index head, int thread) {
    run_head(layer, head, workspace_.per_thread.part(thread), out);
  });
  walk_.finish_layer();
}

}  // namespace sayso::cpu
