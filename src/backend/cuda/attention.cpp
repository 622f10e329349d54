#include "backend/cuda/attention.h"

#include <numeric>
#include <utility>

namespace sayso::cuda {

struct AttentionStore::Layer final : Attention {
  AttentionSpec spec;
  HeadRope query_rope = {};
  HeadRope key_rope = {};
  RmsNorm value_norm;
  const Slots::Part* records = nullptr;  // null for attention without a KV cache
};

std::unique_ptr<Attention> AttentionStore::add_layer(const AttentionSpec& spec) {
  auto layer = std::make_unique<Layer>();
  layer->spec = spec;
  const auto rope = [&](const Norm& norm) {
    const std::vector<std::int32_t> axes(spec.axes.begin(), spec.axes.end());
    return HeadRope{spec.head_dim, workspace_.on_gpu(norm), std::ssize(spec.frequencies),
                    workspace_.memory.constant(spec.frequencies), workspace_.memory.constant(axes)};
  };
  layer->query_rope = rope(spec.query_norm);
  layer->key_rope = rope(spec.key_norm);
  layer->value_norm = workspace_.on_gpu(spec.value_norm);
  layer->records = spec.shares_with != nullptr
                       ? static_cast<const Layer*>(spec.shares_with)->records
                       : &slots.add({workspace_.format(), 2 * spec.key_heads, spec.head_dim,
                                     round_up(spec.head_dim, kDepthStep)});
  workspace_.operands(workspace_.inputs, workspace_.max_rows * spec.heads, spec.head_dim);
  return layer;
}

void AttentionStore::select_rows() {
  pages_current_ = false;
  for (auto& [kind, reach] : reaches_) reach.current = false;
}

// There is no KV cache here, so the pages hold indices of active rows where KV slots would be.
std::vector<KeyPage> AttentionStore::pages_of_runs() const {
  std::vector<KeyPage> pages;
  for (Index first = 0, end = 0; first < workspace_.row_count(); first = end) {
    end = first + workspace_.row(first).ahead + 1;
    for (Index at = first; at < end; at += kPageKeys) {
      pages.push_back({first, end, workspace_.row(at).position, std::min(kPageKeys, end - at), {}});
      std::iota(std::begin(pages.back().slots), std::end(pages.back().slots), at);
    }
  }
  return pages;
}

const AttentionStore::Reach& AttentionStore::reach_of(const Layer& layer) {
  const Index group = layer.spec.heads / layer.spec.key_heads;
  const Index window = layer.spec.window;
  const bool within_runs = layer.records == nullptr;
  Reach& reach = reaches_[{group, window, within_runs}];
  if (reach.current) return reach;
  if (!within_runs && !std::exchange(pages_current_, true)) pages_.build(workspace_);
  const std::vector<KeyPage> runs = within_runs ? pages_of_runs() : std::vector<KeyPage>();
  const std::span<const KeyPage> pages = within_runs ? runs : pages_.pages();

  const Index tiles = ceil_div(workspace_.row_count() * group, kTile);
  std::vector<std::int32_t> lists(tiles + 1, tiles + 1);
  for (Index tile = 0; tile < tiles; ++tile) {
    const Index first = tile * kTile / group;
    const Index end = std::min(ceil_div((tile + 1) * kTile, group), workspace_.row_count());
    Index earliest = window > 0 ? INT32_MAX : 0;  // the first position that any of the rows sees
    for (Index place = first; place < end && window > 0; ++place) {
      const Pass::Row& row = workspace_.row(place);
      earliest = std::min(earliest, row.position - row.behind - window + 1);
    }
    for (std::int32_t i = 0; i < std::ssize(pages) && pages[i].first_row < end; ++i) {
      if (pages[i].end_row > first && pages[i].first_position + pages[i].count > earliest)
        lists.push_back(i);
    }
    lists[tile + 1] = static_cast<std::int32_t>(lists.size());
  }
  workspace_.memory.upload(pages, reach.pages);
  workspace_.memory.upload(lists, reach.lists);
  reach.current = true;
  return reach;
}

void AttentionStore::store(const Layer& layer, Matrix keys, Matrix values, View records) const {
  const Index heads = layer.spec.key_heads;
  workspace_.for_each_row(StoreKeys{keys, values, heads, layer.key_rope, layer.value_norm,
                                    workspace_.row_infos, layer.records == nullptr, records},
                          ceil_div(heads, kWarps));
}

void AttentionStore::write_cache(const Attention& handle, Matrix keys_values) {
  const Index values_at = static_cast<const Layer&>(handle).spec.values_at();
  write_cache(handle, keys_values, {keys_values.data + values_at, keys_values.width});
}

void AttentionStore::write_cache(const Attention& handle, Matrix keys, Matrix values) {
  const auto& layer = static_cast<const Layer&>(handle);
  store(layer, keys, values, layer.records->from());
}

void AttentionStore::attend(const Layer& layer, Matrix queries, View records, Matrix out) {
  const AttentionSpec& spec = layer.spec;
  const Index rows = workspace_.row_count();
  const View rotated = workspace_.operands(workspace_.inputs, rows * spec.heads, spec.head_dim);
  queries.data += queries.width - spec.heads * spec.head_dim;
  workspace_.for_each_row(
      RopeQueries{queries, spec.heads, layer.query_rope, workspace_.row_infos, rotated},
      ceil_div(spec.heads, kWarps));
  const Reach& reach = reach_of(layer);
  const auto launch_in = [&]<class Value>(Value /*type*/) {
    workspace_.launch(
        Attend<Value>{static_cast<const Value*>(rotated.data),
                      static_cast<const Value*>(records.data), spec.heads, spec.key_heads,
                      spec.head_dim, workspace_.row_infos, rows, reach.pages.data<KeyPage>(),
                      reach.lists.data<std::int32_t>(), spec.score_scale(),
                      static_cast<std::int32_t>(spec.window), spec.sees_runs, out},
        {ceil_div(rows * spec.heads / spec.key_heads, kTile), spec.key_heads,
         ceil_div(spec.head_dim, kSlab<Value>)});
  };
  workspace_.exact() ? launch_in(float()) : launch_in(Half());
}

void AttentionStore::attend(const Attention& handle, Matrix queries, Matrix out) {
  const auto& layer = static_cast<const Layer&>(handle);
  attend(layer, queries, layer.records->from(), out);
}

void AttentionStore::attend_bidirectional(Index heads, Matrix in, Matrix out) {
  const Index dim = out.width / heads;
  Layer layer;
  layer.spec = {heads, heads, dim, {}, {}, {}};
  layer.query_rope = layer.key_rope = {dim};
  const View records =
      workspace_.operands(workspace_.sums, 2 * workspace_.row_count() * heads, dim);
  store(layer, in, {in.data + out.width, in.width}, records);
  attend(layer, in, records, out);
}

}  // namespace sayso::cuda
