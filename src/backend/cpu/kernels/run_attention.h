#pragma once

#include "backend/cpu/kernels/records.h"

// Bidirectional attention within a short run of rows, straight from the float32 activations. There
// is no KV cache: for one sentence, the paged kernel would spend most of its time quantising keys
// and values.
namespace sayso::cpu::SAYSO_ISA {

// Writes four rows as [column][4] in rows of kLanes, four columns at a time.
HWY_INLINE void transpose_four(const float* const (&rows)[4], Index columns, float* out) {
  const hn::FixedTag<float, 4> quad;
  for (Index c = 0; c < columns; c += 4, out += 4 * kLanes) {
    const auto load = [&](int row) { return hn::LoadU(quad, rows[row] + c); };
    const auto low_even = hn::InterleaveLower(quad, load(0), load(2));
    const auto low_odd = hn::InterleaveLower(quad, load(1), load(3));
    const auto high_even = hn::InterleaveUpper(quad, load(0), load(2));
    const auto high_odd = hn::InterleaveUpper(quad, load(1), load(3));
    hn::StoreU(hn::InterleaveLower(quad, low_even, low_odd), quad, out);
    hn::StoreU(hn::InterleaveUpper(quad, low_even, low_odd), quad, out + kLanes);
    hn::StoreU(hn::InterleaveLower(quad, high_even, high_odd), quad, out + 2 * kLanes);
    hn::StoreU(hn::InterleaveUpper(quad, high_even, high_odd), quad, out + 3 * kLanes);
  }
}

// Scores as [key][query], for one vector of queries that lies in `queries` as [dim][query].
HWY_INLINE void score_run(const RunAttention& run, const float* queries, float* scores) {
  for (Index key = 0; key < run.rows; key += 8) {
    with_constant<8>(run.rows - key, [&](auto height) {
      Tile<height, 1> tile;
      tile.template multiply<Float32::dot>(
          reinterpret_cast<const Word*>(run.keys + key * run.stride), run.stride, 1,
          reinterpret_cast<const Word*>(queries), kLanes, run.dim);
      tile.each([&](Ints sum, Index k, Index /*lane*/) {
        hn::StoreU(Float32::to_floats(sum), kF, scores + (key + k) * kLanes);
      });
    });
  }
}

// Turns the scores into unnormalised softmax weights, in place. Returns 1 / their sum.
HWY_INLINE Floats weigh_run(const RunAttention& run, float* scores) {
  const Floats scale = hn::Set(kF, kLog2E * run.scale);
  Floats top = hn::LoadU(kF, scores);
  for (Index key = 1; key < run.rows; ++key)
    top = hn::Max(top, hn::LoadU(kF, scores + key * kLanes));
  Floats total = hn::Zero(kF);
  for (Index key = 0; key < run.rows; ++key) {
    const Floats weight = power_of_two<5>((hn::LoadU(kF, scores + key * kLanes) - top) * scale);
    hn::StoreU(weight, kF, scores + key * kLanes);
    total += weight;
  }
  return hn::Set(kF, 1.0F) / total;
}

inline void attend_within_run(const RunAttention& task) {
  const RunAttention run = task;  // a copy, which no store can alias
  float* const queries = run.scratch;
  float* const scores = queries + (run.dim + 3) * kLanes;
  for (Index first = 0; first < run.rows; first += kLanes) {
    const Index count = smaller(kLanes, run.rows - first);
    for (Index q = 0; q < kLanes; q += 4) {
      const float* rows[4];  // spare lanes repeat the last query
      SAYSO_UNROLL for (Index i = 0; i < 4; ++i) rows[i] =
          run.queries + (first + smaller(q + i, count - 1)) * run.stride;
      transpose_four(rows, run.dim, queries + q);
    }
    score_run(run, queries, scores);
    float inverses[kLanes];
    hn::StoreU(weigh_run(run, scores), kF, inverses);

    for (Index q = 0; q < count; q += 4) {
      for (Index d = 0; d < run.dim; d += 2 * kLanes) {
        Tile<4, 2> tile;  // past the head's end it reads its neighbours, and that is not stored
        tile.multiply<Float32::dot>(reinterpret_cast<const Word*>(scores + q), 1, kLanes,
                                    reinterpret_cast<const Word*>(run.values + d), run.stride,
                                    run.rows);
        tile.each([&](Ints sum, Index r, Index lane) {
          if (q + r >= count || d + lane >= run.dim) return;
          hn::BlendedStore(Float32::to_floats(sum) * hn::Set(kF, inverses[q + r]),
                           hn::FirstN(kF, run.dim - d - lane), kF,
                           run.out + (first + q + r) * run.out_stride + d + lane);
        });
      }
    }
  }
}

}  // namespace sayso::cpu::SAYSO_ISA
