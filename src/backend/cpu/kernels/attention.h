#pragma once

#include "backend/cpu/kernels/records.h"

namespace sayso::cpu::SAYSO_ISA {

// Flash attention with one query per vector lane. Keys and values are broadcast, so the softmax
// never mixes lanes, and a masked key adds an exact zero. That is why a row's bits do not depend on
// the rest of the batch. Scores are base-2 logarithms throughout.
template <class Format>
class Attender {
 public:
  explicit Attender(const AttentionTask& task)
      : task_(task),
        dim_(padded_dim(task.rope.dim)),
        words_(dim_ / Format::kPerWord),
        mixed_(task.scratch),
        scores_(mixed_ + dim_ * kTaskQueries),
        queries_(reinterpret_cast<Word*>(scores_ + kPageKeys * kTaskQueries)),
        keys_(queries_ + words_ * kTaskQueries),
        values_(keys_ + kPageKeys * words_) {}

  void run() {
    load_queries();
    const KeyPage* end = task_.pages + task_.page_count;
    for (const KeyPage* page = next_page(task_.pages); page != end;) {
      const KeyPage* next = next_page(page + 1);
      load_page(*page);
      upcoming_ = next != end ? next : page;
      const Index last = end_lane(*page);
      for (Index lane = first_lane(*page) / kLanes * kLanes; lane < last;) {
        with_constant<kTileVectors>((last - lane + kLanes - 1) / kLanes,
                                    [&](auto vectors) { add_page<vectors>(*page, lane); });
        lane += kTileVectors * kLanes;
      }
      page = next;
    }
    store_results();
  }

 private:
  static constexpr float kHidden = -1e30F;   // the score of a masked key
  static constexpr float kNothing = -1e29F;  // the running maximum before any key is seen
  static constexpr Index kKeyStep = 8;       // keys are processed in multiples of this

  // Narrow tiles are taller, so that there are enough accumulators to hide the multiply's latency.
  template <Index Vectors>
  static constexpr Index kHeight = 2 * Vectors <= kTileVectors ? 8 : 4;

  [[nodiscard]] Index first_lane(const KeyPage& page) const {
    const Index lane = page.first_row * task_.group - task_.first_query;
    return lane > 0 ? lane : 0;
  }
  [[nodiscard]] Index end_lane(const KeyPage& page) const {
    return smaller(page.end_row * task_.group - task_.first_query, task_.query_count);
  }
  [[nodiscard]] Index row_of(Index lane) const { return (task_.first_query + lane) / task_.group; }
  [[nodiscard]] Index offset_of(Index lane, Index stride) const {
    return row_of(lane) * stride + (task_.first_query + lane) % task_.group * task_.rope.dim;
  }

  const KeyPage* next_page(const KeyPage* page) const {
    const KeyPage* end = task_.pages + task_.page_count;
    while (page != end && (first_lane(*page) >= end_lane(*page) ||
                           page->first_position + page->count <= earliest_)) {
      ++page;
    }
    return page;
  }

  void load_queries() {
    const Index dim = task_.rope.dim;
    const float scale = kLog2E * task_.scale;
    __builtin_memset(mixed_, 0, dim_ * kTaskQueries * sizeof(float));
    __builtin_memset(queries_, 0, words_ * kTaskQueries * sizeof(Word));
    for (float& top : top_) top = kNothing;
    for (Index lane = 0; lane < task_.query_count; ++lane) {
      float room[kMaxHeadDim];
      alignas(Word) typename Format::Value encoded[kMaxHeadDim];
      const float* rotated =
          apply_rope(task_.queries + offset_of(lane, task_.query_stride), task_.rope,
                     task_.angles + row_of(lane) * 2 * task_.rope.pairs, room);
      query_scales_[lane] = encode<Format, Format::key_scale>(rotated, dim, encoded) * scale;
      total_[lane] = query_scales_[lane] * 0;  // zero, unless the query holds a NaN
      starts_[lane] = static_cast<std::int32_t>(task_.origins[row_of(lane)] - task_.window + 1);
      earliest_ = smaller(earliest_, starts_[lane]);
      horizons_[lane] = task_.horizons[row_of(lane)];
      for (Index w = 0; w < words_; ++w) {
        queries_[w * kTaskQueries + lane] = reinterpret_cast<const Word*>(encoded)[w];
      }
    }
  }

  // Gathers the page's keys and values. The last one is repeated to pad to a multiple of kKeyStep.
  void load_page(const KeyPage& page) {
    for (Index key = 0; key < (page.count + kKeyStep - 1) / kKeyStep * kKeyStep;
         key += Format::kPerWord) {
      const typename Format::Value* values[Format::kPerWord];
      for (Index i = 0; i < Format::kPerWord; ++i) {
        const Record<Format> record(task_.records, page.slots[smaller(key + i, page.count - 1)],
                                    dim_);
        scales_[key + i] = *record.scales;
        values[i] = record.value;
        for (Index w = 0; w < words_; w += kLanes) {
          hn::StoreU(hn::LoadU(kI, reinterpret_cast<const Word*>(record.key) + w), kI,
                     keys_ + (key + i) * words_ + w);
        }
      }
      for (Index d = 0; d < dim_; d += kLanes) {
        Ints bits[Format::kPerWord];
        for (Index i = 0; i < Format::kPerWord; ++i) bits[i] = Format::load_bits(values[i] + d);
        hn::StoreU(Format::join(bits), kI, values_ + key / Format::kPerWord * dim_ + d);
      }
    }
  }

  HWY_INLINE void prefetch_upcoming(Index first, Index end) const {
    for (Index key = first; key < smaller(end, upcoming_->count); ++key) {
      const Record<Format> record(task_.records, upcoming_->slots[key], dim_);
      for (Index at = 0; at < task_.records.record_bytes; at += 64) {
        __builtin_prefetch(reinterpret_cast<const char*>(record.scales) + at, 0, 2);
      }
    }
  }

  template <Index Vectors>
  HWY_NOINLINE void add_page(const KeyPage& page, Index lane) {
    Ints visible[Vectors];  // how many of the page's keys each lane sees
    Ints passed[Vectors];   // and of those, how many are behind its sliding window
    Ints most = hn::Zero(kI);
    SAYSO_UNROLL for (Index v = 0; v < Vectors; ++v) {
      const Ints lanes = hn::Iota(kI, lane + v * kLanes);
      const auto on_path =
          hn::And(lanes > hn::Set(kI, first_lane(page) - 1), lanes < hn::Set(kI, end_lane(page)));
      visible[v] = hn::IfThenElseZero(on_path, hn::LoadU(kI, horizons_ + lane + v * kLanes) -
                                                   hn::Set(kI, page.first_position - 1));
      passed[v] = hn::Max(hn::LoadU(kI, starts_ + lane + v * kLanes), hn::Zero(kI)) -
                  hn::Set(kI, page.first_position);
      most = hn::Max(most, visible[v]);
    }
    const Index seen = smaller(hn::GetLane(hn::MaxOfLanes(kI, most)), page.count);
    const Index keys = (seen + kKeyStep - 1) / kKeyStep * kKeyStep;

    Floats top[Vectors];
    Floats keep[Vectors];  // online softmax: rescales the earlier pages' sum
    Floats gain[Vectors];  // and this page's
    score(lane, keys, visible, passed, top);
    SAYSO_UNROLL for (Index v = 0; v < Vectors; ++v) {
      const Index at = lane + v * kLanes;
      const Floats total = weigh(at, keys, top[v]);
      const Floats old_top = hn::LoadU(kF, top_ + at);
      const Floats new_top = hn::Max(old_top, top[v]);
      keep[v] = power_of_two<6>(old_top - new_top);
      gain[v] = power_of_two<6>(top[v] - new_top);
      hn::StoreU(new_top, kF, top_ + at);
      hn::StoreU(hn::MulAdd(hn::LoadU(kF, total_ + at), keep[v], total * gain[v]), kF, total_ + at);
    }
    mix(lane, keys, keep, gain);
  }

  // A value's scale is folded into its key's score, so the weights multiply raw integer values.
  template <Index Vectors>
  HWY_INLINE void score(Index lane, Index keys, const Ints (&visible)[Vectors],
                        const Ints (&passed)[Vectors], Floats (&top)[Vectors]) {
    SAYSO_UNROLL for (Floats& best : top) best = hn::Set(kF, kNothing);
    for (Index key = 0; key < keys; key += kHeight<Vectors>) {
      prefetch_upcoming(key, key + kHeight<Vectors>);
      Tile<kHeight<Vectors>, Vectors> tile;
      tile.template multiply<Format::dot>(keys_ + key * words_, words_, 1, queries_ + lane,
                                          kTaskQueries, words_);
      tile.each([&](Ints sum, Index k, Index l) __attribute__((always_inline)) {
        const RecordScales& scales = scales_[key + k];
        const Floats scale = hn::LoadU(kF, query_scales_ + lane + l) * hn::Set(kF, scales.key);
        const Ints at = hn::Set(kI, key + k);
        const Floats value = hn::IfThenElse(
            hn::RebindMask(kF, hn::AndNot(passed[l / kLanes] > at, visible[l / kLanes] > at)),
            hn::MulAdd(Format::to_floats(sum), scale, hn::Set(kF, scales.log2_value)),
            hn::Set(kF, kHidden));
        top[l / kLanes] = hn::Max(top[l / kLanes], value);
        hn::StoreU(value, kF, scores_ + (key + k) * kTaskQueries + lane + l);
      });
    }
  }

  // Turns one vector of lanes' scores into weights, in place. Returns the softmax's denominator.
  HWY_INLINE Floats weigh(Index lane, Index keys, Floats top) {
    const Floats origin = top - hn::Set(kF, Format::kLog2LargestWeight);
    Floats total = hn::Zero(kF);
    for (Index key = 0; key < keys; key += Format::kPerWord) {
      Ints bits[Format::kPerWord];
      SAYSO_UNROLL for (Index i = 0; i < Format::kPerWord; ++i) {
        const Floats value = hn::LoadU(kF, scores_ + (key + i) * kTaskQueries + lane);
        const Floats weight = power_of_two<Format::kExpDegree>(value - origin);
        // Masked, so that a NaN in a key that this lane does not see stays out of it.
        const Floats inverse = hn::IfThenZeroElse(value == hn::Set(kF, kHidden),
                                                  hn::Set(kF, scales_[key + i].inverse_value));
        total = hn::MulAdd(weight, inverse, total);
        bits[i] = Format::to_bits(weight);
      }
      hn::StoreU(hn::BitCast(kF, Format::join(bits)), kF,
                 scores_ + key / Format::kPerWord * kTaskQueries + lane);
    }
    return total;
  }

  template <Index Vectors>
  HWY_INLINE void mix(Index lane, Index keys, const Floats (&keep)[Vectors],
                      const Floats (&gain)[Vectors]) {
    const auto* weights = reinterpret_cast<const Word*>(scores_) + lane;
    for (Index d = 0; d < dim_; d += kHeight<Vectors>) {
      Tile<kHeight<Vectors>, Vectors> tile;
      tile.template multiply<Format::dot>(values_ + d, 1, dim_, weights, kTaskQueries,
                                          keys / Format::kPerWord);
      tile.each([&](Ints sum, Index i, Index l) __attribute__((always_inline)) {
        float* at = mixed_ + (d + i) * kTaskQueries + lane + l;
        const Floats added = Format::to_floats(sum) * gain[l / kLanes];
        hn::StoreU(hn::MulAdd(hn::LoadU(kF, at), keep[l / kLanes], added), kF, at);
      });
    }
  }

  void store_results() {
    for (Index lane = 0; lane < task_.query_count; ++lane) {
      float* HWY_RESTRICT out = task_.out + offset_of(lane, task_.out_stride);
      const float inverse = 1 / total_[lane];
#pragma omp simd
      for (Index d = 0; d < task_.rope.dim; ++d) out[d] = mixed_[d * kTaskQueries + lane] * inverse;
    }
  }

  const AttentionTask task_;
  const Index dim_;
  const Index words_;
  float* const mixed_;   // [dim][lane], the weighted sum of values so far
  float* const scores_;  // [key][lane], and then the weights as [key / kPerWord][lane]
  Word* const queries_;  // [word][lane]
  Word* const keys_;     // [key][word]
  Word* const values_;   // [key / kPerWord][dim]
  const KeyPage* upcoming_ = nullptr;
  RecordScales scales_[kPageKeys] = {};
  alignas(64) float query_scales_[kTaskQueries] = {};
  Index earliest_ = INT32_MAX;  // the first position that any lane sees
  alignas(64) std::int32_t starts_[kTaskQueries] = {};
  alignas(64) std::int32_t horizons_[kTaskQueries] = {};
  alignas(64) float top_[kTaskQueries] = {};    // the running maximum score
  alignas(64) float total_[kTaskQueries] = {};  // the running softmax denominator
};

template <class Format>
constexpr AttentionKernels attention_kernels() {
  return {sizeof(typename Format::Value), store_record<Format>, load_record<Format>,
          [](const AttentionTask& task) { Attender<Format>(task).run(); }};
}

}  // namespace sayso::cpu::SAYSO_ISA
