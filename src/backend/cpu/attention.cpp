#include "backend/cpu/attention.h"

#include <cmath>

#include "base/fail.h"
#include "base/parallel.h"

namespace sayso::cpu {
namespace {

HeadRope head_rope(const AttentionSpec& spec, const Norm& norm) {
  return {spec.head_dim, std::ssize(spec.frequencies),
          norm.gains.empty() ? nullptr : norm.gains.data(), norm.epsilon};
}

}  // namespace

struct AttentionStore::Handle final : Attention {
  explicit Handle(const Layer& of) : layer(of) {}
  const Layer& layer;
};

const AttentionStore::Layer& AttentionStore::layer_of(const Attention& handle) {
  return static_cast<const Handle&>(handle).layer;
}

AttentionStore::AttentionStore(Workspace& workspace, const AttentionKernels& kernels)
    : workspace_(workspace), kernels_(kernels) {
  workspace.per_thread.reserve(kAttentionScratch);
}

std::unique_ptr<Attention> AttentionStore::add_layer(const AttentionSpec& spec) {
  if (spec.head_dim > kMaxHeadDim) {
    fail(ErrorCode::bad_model, "heads of {} dimensions are past the limit of {}", spec.head_dim,
         kMaxHeadDim);
  }
  auto rotation = std::find_if(rotations_.begin(), rotations_.end(), [&](const Rotation& other) {
    return other.frequencies == spec.frequencies && other.axes == spec.axes;
  });
  if (rotation == rotations_.end()) {
    rotation = rotations_.insert(
        rotation, {spec.frequencies, spec.axes,
                   std::vector<float>(workspace_.max_rows * 2 * spec.frequencies.size())});
  }
  const Index record_bytes =
      Index{sizeof(RecordScales)} + 2 * round_up(spec.head_dim, kHeadStep) * kernels_.value_bytes;
  if (spec.shares_with != nullptr) {
    layers_.push_back({spec, &*rotation, record_bytes, layer_of(*spec.shares_with).offset});
  } else {
    layers_.push_back({spec, &*rotation, record_bytes, bytes_per_slot_});
    bytes_per_slot_ += spec.key_heads * record_bytes;
  }
  return std::make_unique<Handle>(layers_.back());
}

void AttentionStore::reserve_slots(Index count) {
  store_ = Mapping::zeroed(round_up(count, Records::kGroup) * bytes_per_slot_);
}

Records AttentionStore::records(const Layer& layer, Index head) const {
  return {store_.data() + (layer.offset + head * layer.record_bytes) * Records::kGroup,
          bytes_per_slot_ * Records::kGroup, layer.record_bytes};
}

std::vector<float> AttentionStore::export_slot(Slot slot) const {
  std::vector<float> contents;  // [layer][head][key, value]
  for (const Layer& layer : layers_) {
    if (layer.spec.shares_with != nullptr) continue;
    const Index dim = layer.spec.head_dim;
    for (Index head = 0; head < layer.spec.key_heads; ++head) {
      float* key = &*contents.insert(contents.end(), 2 * dim, 0);
      kernels_.load(records(layer, head), slot, dim, key, key + dim);
    }
  }
  return contents;
}

void AttentionStore::import_slot(Slot slot, std::span<const float> contents) {
  const float* key = contents.data();
  for (const Layer& layer : layers_) {
    if (layer.spec.shares_with != nullptr) continue;
    const Index dim = layer.spec.head_dim;
    for (Index head = 0; head < layer.spec.key_heads; ++head, key += 2 * dim) {
      kernels_.store(key, key + dim, dim, records(layer, head), slot);
    }
  }
}

void AttentionStore::select_rows() {
  if (layers_.empty()) return;
  origins_.clear();
  horizons_.clear();
  causal_horizons_.clear();
  for (Index place = 0; place < workspace_.row_count(); ++place) {
    const Pass::Row& row = workspace_.row(place);
    const std::int32_t horizon = row.position + workspace_.ahead(place);
    origins_.push_back(row.position - row.behind);
    horizons_.push_back(horizon);
    causal_horizons_.push_back(row.on_canvas ? horizon : std::min(horizon, row.position));
  }
  pages_.build(workspace_);
  for (Rotation& rotation : rotations_) {
    const Index half = std::ssize(rotation.frequencies);
    for_each_item(workspace_.threads, workspace_.row_count(), [&](Index row, int /*thread*/) {
      float* angles = rotation.angles.data() + row * 2 * half;
      const Pass::Row& at = workspace_.row(row);
      for (Index i = 0; i < half; ++i) {
        const std::int32_t shift = at.shifts[rotation.axes.empty() ? 0 : rotation.axes[i]];
        const float angle = static_cast<float>(at.position + shift) * rotation.frequencies[i];
        angles[i] = std::cos(angle);
        angles[half + i] = std::sin(angle);
      }
    });
  }
}

void AttentionStore::write_cache(const Attention& handle, const Matrix& keys_values) {
  write_cache(handle, keys_values, keys_values, layer_of(handle).spec.values_at());
}

void AttentionStore::write_cache(const Attention& handle, const Matrix& keys, const Matrix& values,
                                 Index values_at) {
  const Layer& layer = layer_of(handle);
  const Index dim = layer.spec.head_dim;
  const Index heads = layer.spec.key_heads;
  HeadRope value_rope = head_rope(layer.spec, layer.spec.value_norm);
  value_rope.pairs = 0;
  const HeadRope rope = head_rope(layer.spec, layer.spec.key_norm);
  for_each_item(workspace_.threads, workspace_.row_count(), [&](Index row, int thread) {
    if (!workspace_.row(row).fresh) return;
    float* room = workspace_.per_thread.part(thread);
    const float* angles = layer.rotation->angles.data() + row * 2 * rope.pairs;
    for (Index head = 0; head < heads; ++head) {
      const float* key =
          workspace_.kernels().apply_rope(keys.row(row) + head * dim, rope, angles, room);
      const float* value = workspace_.kernels().apply_rope(values.row(row) + values_at + head * dim,
                                                           value_rope, nullptr, room + kMaxHeadDim);
      kernels_.store(key, value, dim, records(layer, head), workspace_.row(row).slot);
    }
  });
}

void AttentionStore::attend(const Attention& handle, const Matrix& queries, Matrix& out) {
  const Layer& layer = layer_of(handle);
  const AttentionSpec& spec = layer.spec;
  const Index group = spec.heads / spec.key_heads;
  const float* first_query = queries.row(0) + queries.width - spec.heads * spec.head_dim;
  const Index per_head = workspace_.row_count() * group;
  // Tasks are smaller where there would not be one for each thread.
  const Index per_task =
      std::clamp(round_up(per_head * spec.key_heads / workspace_.threads, kMostLanes), kMostLanes,
                 kTaskQueries);
  const Index blocks = ceil_div(per_head, per_task);
  for_each_item(workspace_.threads, spec.key_heads * blocks, [&](Index task, int thread) {
    const Index head = task / blocks;
    const Index first = task % blocks * per_task;
    kernels_.attend({.first_query = first,
                     .query_count = std::min(per_task, per_head - first),
                     .group = group,
                     .queries = first_query + head * group * spec.head_dim,
                     .query_stride = queries.stride,
                     .out = out.row(0) + head * group * spec.head_dim,
                     .out_stride = out.stride,
                     .rope = head_rope(spec, spec.query_norm),
                     .angles = layer.rotation->angles.data(),
                     .scale = spec.score_scale(),
                     .origins = origins_.data(),
                     .horizons = (spec.sees_runs ? horizons_ : causal_horizons_).data(),
                     .window = spec.window != 0 ? spec.window : INT32_MAX,
                     .pages = pages_.pages().data(),
                     .page_count = std::ssize(pages_.pages()),
                     .records = records(layer, head),
                     .scratch = workspace_.per_thread.part(thread)});
  });
}

}  // namespace sayso::cpu
