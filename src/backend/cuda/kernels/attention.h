#pragma once

#include "backend/cuda/kernels/tiles.h"

// Flash attention over token trees. A tile of queries goes through the KV pages that any of them
// attends to, so a shared prefix is read once for all. A masked key adds an exact zero.
namespace sayso::cuda {

// One warp applies the norm and RoPE to head `x`, and hands it, padded, to `emit(value, index)`.
template <class Emit>
SAYSO_DEVICE void apply_rope(const float* x, const HeadRope& rope, const RowInfo& row,
                             const Emit& emit) {
  const float* gains = rope.norm.gains;
  float scale = 1;
  if (gains != nullptr) {
    float squares = 0;
    for (Index i = lane(); i < rope.dim; i += kLanes) squares = fmaf(x[i], x[i], squares);
    scale = inverse_rms(over_lanes<Sum>(squares), rope.dim, rope.norm.epsilon);
  }
  const auto normed = [&](Index i) { return gains != nullptr ? x[i] * scale * gains[i] : x[i]; };
  for (Index i = lane(); i < rope.pairs; i += kLanes) {
    const std::int32_t shift = row.shifts[rope.axes != nullptr ? rope.axes[i] : 0];
    float sine = 0;
    float cosine = 0;
    sincosf(static_cast<float>(row.position + shift) * rope.frequencies[i], &sine, &cosine);
    const float first = normed(i);
    const float second = normed(rope.pairs + i);
    emit(first * cosine - second * sine, i);
    emit(second * cosine + first * sine, rope.pairs + i);
  }
  for (Index i = 2 * rope.pairs + lane(); i < round_up(rope.dim, kDepthStep); i += kLanes)
    emit(i < rope.dim ? normed(i) : 0, i);
}

SAYSO_DEVICE void run(const RopeQueries& k) {
  const Index row = block().x;
  const Index head = block().y * kWarps + warp();
  if (head >= k.heads) return;
  apply_rope(k.in.row(row) + head * k.rope.dim, k.rope, k.rows[row],
             [&](float x, Index i) { store(x, k.out, row * k.heads + head, i); });
}

// 0 * NaN is NaN, so a value that is not finite would leak into rows that mask it. It is stored as
// zero, and its key as NaN instead. A key past the format's range becomes NaN too.
SAYSO_DEVICE void run(const StoreKeys& k) {
  const Index place = block().x;
  const Index head = block().y * kWarps + warp();
  const RowInfo& row = k.rows[place];
  if (head >= k.heads || !row.fresh) return;
  const Index record = 2 * ((k.by_place ? place : row.slot) * k.heads + head);
  const float limit = k.records.format == Format::f16 ? 65504 : 3e38F;
  float poison = 0;
  apply_rope(k.values.row(place) + head * k.rope.dim, {k.rope.dim, k.value_norm}, row,
             [&](float x, Index i) {
               if (!(fabsf(x) <= limit)) poison = NAN;
               store(poison == 0 ? x : 0, k.records, record + 1, i);
             });
  poison = over_lanes<Sum>(poison);
  apply_rope(k.keys.row(place) + head * k.rope.dim, k.rope, row, [&](float x, Index i) {
    store(fabsf(x) <= limit ? x + poison : NAN, k.records, record, i);
  });
}

// Scores are base-2 logarithms.
template <class Value>
class Attender {
 public:
  struct Tiles {
    Tile<Value> queries;
    Tile<Value> keys;  // and then their weights, as [query][key]
    Tile<Value> values;
  };

  SAYSO_DEVICE explicit Attender(const Attend<Value>& k)
      : k_(k),
        tiles_(*static_cast<Tiles*>(shared_memory())),
        pitch_(static_cast<int>(round_up(k.dim, kDepthStep))),
        group_(static_cast<int>(k.heads / k.key_heads)),
        first_query_(static_cast<int>(block().x * kTile)),
        first_value_(static_cast<int>(block().z * kSlab<Value>)) {}

  SAYSO_DEVICE void run() {
    for (int i = k_.lists[block().x]; i < k_.lists[block().x + 1]; ++i)
      add_page(k_.pages[k_.lists[i]], i == k_.lists[block().x]);
    SAYSO_UNROLLED for (int lower = 0; lower < 2; ++lower) {
      const float inverse = 1 / over_lanes<Sum, 4>(totals_[lower]);
      const int query = mixed_.row(lower);
      if (row_of(query) >= k_.row_count) continue;
      float* out = k_.out.row(row_of(query)) + head_of(query) * k_.dim + first_value_;
      mixed_.each(lower, [&](float sum, int column) {
        if (first_value_ + column < k_.dim) out[column] = sum * inverse;
      });
    }
  }

 private:
  static_assert(kPageKeys == kTile);
  static constexpr float kHidden = -1e30F;         // the score of a masked key
  static constexpr float kNothing = -1e29F;        // the running maximum before any key is seen
  static constexpr float kLog2LargestWeight = 12;  // keeps small weights within fp16's range

  [[nodiscard]] SAYSO_DEVICE int row_of(int query) const { return (first_query_ + query) / group_; }
  [[nodiscard]] SAYSO_DEVICE Index head_of(int query) const {
    return block().y * group_ + (first_query_ + query) % group_;
  }

  SAYSO_DEVICE void copy_records(Tile<Value>& tile, const KeyPage& page, int part,
                                 int first) const {
    copy_tile(tile, pitch_ - first, [&](int key) -> const Value* {
      if (key >= page.count) return nullptr;
      return k_.records + ((page.slots[key] * k_.key_heads + block().y) * 2 + part) * pitch_ +
             first;
    });
  }

  SAYSO_DEVICE void copy_queries(int first) const {
    copy_tile(tiles_.queries, pitch_ - first, [&](int query) -> const Value* {
      if (row_of(query) >= k_.row_count) return nullptr;
      return k_.queries + (row_of(query) * k_.heads + head_of(query)) * pitch_ + first;
    });
  }

  SAYSO_DEVICE void add_page(const KeyPage& page, bool first_page) {
    const int keys = static_cast<int>(page.count);
    const bool on_path = row_of(warp() * kWarpRows) < page.end_row &&
                         row_of((warp() + 1) * kWarpRows - 1) >= page.first_row;
    Sums<kTile> scores;
    for (int first = 0; first < pitch_; first += kSlab<Value>) {
      sync_block();
      if (first_page || pitch_ > kSlab<Value>) copy_queries(first);
      copy_records(tiles_.keys, page, 0, first);
      if (first == 0) copy_records(tiles_.values, page, 1, first_value_);
      sync_block();
      if (!on_path) continue;
      multiply<RightLayout::by_column>(tiles_.queries, tiles_.keys,
                                       within(pitch_, first, kSlab<Value>), keys, scores);
    }
    sync_block();
    if (!on_path) return;
    SAYSO_UNROLLED for (int lower = 0; lower < 2; ++lower) weigh(page, lower, scores);
    sync_warp();
    multiply<RightLayout::by_depth>(tiles_.keys, tiles_.values, keys, pitch_ - first_value_,
                                    mixed_);
  }

  // Online softmax: turns one query's scores into weights, and rescales the earlier pages' sums.
  SAYSO_DEVICE void weigh(const KeyPage& page, int lower, Sums<kTile>& scores) {
    const int query = scores.row(lower);
    int first_seen = 0;
    int end_seen = 0;
    if (row_of(query) >= page.first_row && row_of(query) < page.end_row) {
      const RowInfo& row = k_.rows[row_of(query)];
      const int own = row.position - static_cast<int>(page.first_position);
      first_seen = k_.window > 0 ? own - row.behind - k_.window + 1 : 0;
      const bool causal = row.ahead > 0 && !k_.sees_runs && !row.on_canvas;
      end_seen = within(page.count, 0, own + 1 + (causal ? 0 : row.ahead));
    }
    const float scale = k_.scale * 1.44269504F;
    float top = tops_[lower];
    scores.each(lower, [&](float& score, int key) {
      score = key >= first_seen && key < end_seen ? score * scale : kHidden;
      top = fmaxf(top, score);
    });
    top = over_lanes<Largest, 4>(top);
    const float keep = exp2f(tops_[lower] - top);
    tops_[lower] = top;
    totals_[lower] *= keep;
    mixed_.each(lower, [&](float& sum, int /*column*/) { sum *= keep; });
    scores.each(lower, [&](float score, int key) {
      const float weight = exp2f(score - top + kLog2LargestWeight);
      totals_[lower] += weight;
      store(weight, &tiles_.keys.at[query][key]);
    });
  }

  const Attend<Value>& k_;
  Tiles& tiles_;
  const int pitch_;
  const int group_;
  const int first_query_;
  const int first_value_;
  Sums<kSlab<Value>> mixed_;              // the weighted sum of values so far
  float tops_[2] = {kNothing, kNothing};  // the running maximum score
  float totals_[2] = {};                  // this lane's share of the softmax denominator
};

template <class Value>
inline constexpr Index kSharedBytes<Attend<Value>> = sizeof(typename Attender<Value>::Tiles);

template <class Value>
SAYSO_DEVICE void run(const Attend<Value>& k) {
  Attender<Value>(k).run();
}

}  // namespace sayso::cuda
