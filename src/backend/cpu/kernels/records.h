#pragma once

#include "backend/cpu/kernels/norms.h"
#include "backend/cpu/kernels/tile.h"

// How queries, keys and values are quantised for attention. Int16 multiplies as fast as bfloat16
// does, on far more processors, and keeps four or five more bits. Float32 is the reference.
namespace sayso::cpu::SAYSO_ISA {

HWY_INLINE Index padded_dim(Index dim) {
  return (dim + kHeadStep - 1) / kHeadStep * kHeadStep;
}

struct Int16 {
  using Value = std::int16_t;
  static constexpr Index kPerWord = 2;
  static constexpr int kExpDegree = 4;
  // A page's sum of 64 weights up to 2^13 times values up to 4095 fits in 31 bits.
  static constexpr float kLog2LargestWeight = 13;

  // With L2 norms of at most 32000, no query-key dot product can overflow.
  static float key_scale(const float* x, Index n) {
    return __builtin_sqrtf(sum_of_squares(x, n) + 1e-24F) / 32000;
  }
  static float value_scale(const float* x, Index n) {
    const float poison = sum_of_squares(x, n) * 0;  // keeps a NaN
    return at_least(1e-9F, largest_magnitude(x, n)) / 4095 + poison;
  }
  static HWY_INLINE void store(Floats x, Value* out) {
    const hn::Rebind<Value, decltype(kI)> halves;
    hn::StoreU(hn::DemoteTo(halves, hn::NearestInt(x)), halves, out);
  }
  static HWY_INLINE Ints load_bits(const Value* at) {
    return hn::PromoteTo(kI, hn::LoadU(hn::Rebind<Value, decltype(kI)>(), at));
  }
  static HWY_INLINE Ints to_bits(Floats x) { return hn::BitCast(kI, x + hn::Set(kF, kRounder)); }
  static HWY_INLINE Ints join(const Ints (&bits)[2]) {
    return (bits[0] & hn::Set(kI, 0xFFFF)) | hn::ShiftLeft<16>(bits[1]);
  }
  static HWY_INLINE Ints dot(Ints sum, Ints a, Ints b) { return dot_int16(sum, a, b); }
  static HWY_INLINE Floats to_floats(Ints sum) { return hn::ConvertTo(kF, sum); }
};

struct Float32 {
  using Value = float;
  static constexpr Index kPerWord = 1;
  static constexpr int kExpDegree = 6;
  static constexpr float kLog2LargestWeight = 0;

  static float key_scale(const float* /*x*/, Index /*n*/) { return 1; }
  static float value_scale(const float* /*x*/, Index /*n*/) { return 1; }
  static HWY_INLINE void store(Floats x, Value* out) { hn::StoreU(x, kF, out); }
  static HWY_INLINE Ints load_bits(const Value* at) { return to_bits(hn::LoadU(kF, at)); }
  static HWY_INLINE Ints to_bits(Floats x) { return hn::BitCast(kI, x); }
  static HWY_INLINE Ints join(const Ints (&bits)[1]) { return bits[0]; }
  static HWY_INLINE Ints dot(Ints sum, Ints a, Ints b) {
    return to_bits(hn::MulAdd(to_floats(a), to_floats(b), to_floats(sum)));
  }
  static HWY_INLINE Floats to_floats(Ints sum) { return hn::BitCast(kF, sum); }
};

// Writes x / scale(x), padded with zeros, and returns that scale.
template <class Format, float (*Scale)(const float*, Index)>
HWY_INLINE float encode(const float* x, Index dim, typename Format::Value* out) {
  const Index padded = padded_dim(dim);
  float copy[kMaxHeadDim];
  if (padded != dim) {
    for (Index i = 0; i < padded; ++i) copy[i] = i < dim ? x[i] : 0;
    x = copy;
  }
  const float scale = Scale(x, padded);
  for (Index i = 0; i < padded; i += kLanes) {
    Format::store(hn::LoadU(kF, x + i) * hn::Set(kF, 1 / scale), out + i);
  }
  return scale;
}

template <class Format>
struct Record {
  HWY_INLINE Record(const Records& records, Index slot, Index dim)
      : scales(reinterpret_cast<RecordScales*>(records.at(slot))),
        key(reinterpret_cast<typename Format::Value*>(scales + 1)),
        value(key + padded_dim(dim)) {}

  RecordScales* scales;
  typename Format::Value* key;
  typename Format::Value* value;
};

template <class Format>
void store_record(const float* key, const float* value, Index dim, const Records& records,
                  Index slot) {
  const Record<Format> record(records, slot, dim);
  const float key_scale = encode<Format, Format::key_scale>(key, dim, record.key);
  const float value_scale = encode<Format, Format::value_scale>(value, dim, record.value);
  // A NaN in the key's scale would be lost in a maximum; in the inverse it reaches the output.
  *record.scales = {key_scale, __builtin_log2f(value_scale), 1 / value_scale + key_scale * 0, 0};
}

template <class Format>
void load_record(const Records& records, Index slot, Index dim, float* key, float* value) {
  const Record<Format> record(records, slot, dim);
  for (Index i = 0; i < dim; ++i) {
    key[i] = record.key[i] * record.scales->key;
    value[i] = record.value[i] / record.scales->inverse_value;
  }
}

inline const float* apply_rope(const float* HWY_RESTRICT head, const HeadRope& rope,
                               const float* HWY_RESTRICT angles, float* HWY_RESTRICT room) {
  if (rope.pairs == 0 && rope.gains == nullptr) return head;
  const float* x = head;
  if (rope.gains != nullptr) {
    const float scale = inverse_rms(head, rope.dim, rope.epsilon);
    for (Index i = 0; i < rope.dim; ++i) room[i] = head[i] * scale * rope.gains[i];
    x = room;
  } else {
    for (Index i = 2 * rope.pairs; i < rope.dim; ++i) room[i] = head[i];
  }
  const Index half = rope.pairs;
#pragma omp simd
  for (Index i = 0; i < half; ++i) {
    const float first = x[i];
    const float second = x[half + i];
    room[i] = first * angles[i] - second * angles[half + i];
    room[half + i] = second * angles[i] + first * angles[half + i];
  }
  return room;
}

}  // namespace sayso::cpu::SAYSO_ISA
