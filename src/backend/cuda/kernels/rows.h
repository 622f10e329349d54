#pragma once

#include "backend/cuda/kernels/numbers.h"

// The cheap per-row operations. A thread has the same columns in every loop over a row, so a row
// can be changed in place.
namespace sayso::cuda {

template <class Join, class Term>
SAYSO_DEVICE float over_row(Index width, float start, const Term& term) {
  for (Index i = thread(); i < width; i += kThreads) start = Join::join(start, term(i));
  return over_block<Join>(start);
}

SAYSO_DEVICE float inverse_rms(const float* x, Index width, float epsilon, float mean = 0) {
  const float squares =
      over_row<Sum>(width, 0, [&](Index i) { return (x[i] - mean) * (x[i] - mean); });
  return inverse_rms(squares, width, epsilon);
}

SAYSO_DEVICE void run(const CopyRows& k) {
  const Index row = block().x;
  const Index source = k.sources != nullptr ? k.sources[row] : row;
  for (Index i = thread(); i < k.to.pitch; i += kThreads)
    store(i < k.width ? load(k.from, source, i) : 0, k.to, row, i);
}

SAYSO_DEVICE void run(const Normalise& k) {
  const Index row = block().x;
  if (k.canvas != nullptr && !k.canvas[row].on_canvas) return;
  const float* x = k.in.row(row) + block().y * k.width;
  float* out = k.out.row(row) + block().y * k.width;
  const bool centres = k.bias != nullptr;
  const bool scales = k.norm.gains != nullptr;
  const float sum = centres ? over_row<Sum>(k.width, 0, [&](Index i) { return x[i]; }) : 0;
  const float mean = sum / static_cast<float>(k.width);
  const float scale = scales ? inverse_rms(x, k.width, k.norm.epsilon, mean) : 1;
  for (Index i = thread(); i < k.width; i += kThreads) {
    const float scaled = scales ? (x[i] - mean) * scale * k.norm.gains[i] : x[i];
    out[i] = clamped(centres ? scaled + k.bias[i] : scaled, k.range);
  }
}

SAYSO_DEVICE void run(const MergeRows& k) {
  const float* added = k.in.row(block().x);
  float* sum = k.sum.row(block().x);
  const float inverse = inverse_rms(added, k.in.width, k.norm.epsilon);
  const float scale = k.rows[block().x].on_canvas ? k.canvas_scale : k.scale;
  for (Index i = thread(); i < k.in.width; i += kThreads)
    sum[i] = (sum[i] + added[i] * inverse * k.norm.gains[i]) * scale;
}

SAYSO_DEVICE void run(const MultiplyRows& k) {
  for (Index i = thread(); i < k.factors.width; i += kThreads)
    k.product.row(block().x)[i] *= k.factors.row(block().x)[i];
}

SAYSO_DEVICE void run(const Convolve& k) {
  const Index row = block().x;
  const Index width = k.in.width;
  float* out = k.out.row(row);
  for (Index i = thread(); i < width; i += kThreads) {
    float sum = 0;
    for (Index back = 0; back < k.taps && back <= row; ++back)
      sum += k.filters[(k.taps - 1 - back) * width + i] * k.in.row(row - back)[i];
    out[i] = sum;
  }
  const float scale = inverse_rms(out, width, k.norm.epsilon);
  for (Index i = thread(); i < width; i += kThreads)
    out[i] = silu(k.norm.gains != nullptr ? out[i] * scale * k.norm.gains[i] : out[i]);
}

// A warp has a head at a time.
SAYSO_DEVICE void run(const AttendNearby& k) {
  const Index row = block().x;
  for (Index at = warp() * k.dim; at < k.out.width; at += kWarps * k.dim) {
    float* mixed = k.out.row(row) + at;
    float total = 0;
    for (Index back = 0; back < k.distances && back <= row; ++back) {
      float score = 0;
      for (Index i = lane(); i < k.dim; i += kLanes) {
        const float key = k.keys.row(row - back)[at + i] * k.key_scale +
                          k.distance_keys[back * k.out.width + at + i];
        score += k.queries.row(row)[at + i] * k.query_scales[i] * key;
      }
      const float weight = expf(capped(over_lanes<Sum>(score), k.cap));  // the cap bounds it
      total += weight;
      for (Index i = lane(); i < k.dim; i += kLanes)
        mixed[i] = (back > 0 ? mixed[i] : 0) + weight * k.values.row(row - back)[at + i];
    }
    for (Index i = lane(); i < k.dim; i += kLanes) mixed[i] /= total;
  }
}

SAYSO_DEVICE void run(const LogTotals& k) {
  const float* x = k.logits.row(block().x);
  const float top = over_row<Largest>(k.logits.width, x[0], [&](Index i) { return x[i]; });
  const float total = over_row<Sum>(k.logits.width, 0, [&](Index i) { return expf(x[i] - top); });
  if (thread() == 0) k.out[block().x] = top + logf(total);
}

}  // namespace sayso::cuda
