#pragma once

#include "backend/cpu/kernels/vectors.h"

// The only code that differs between instruction sets: exact dot products within 32-bit lanes.
// dot_int8 adds four byte products to each lane of `sum`, and dot_int16 two 16-bit products. With
// kHalfSums, a lane is two wrapping int16 partial sums, and dot_int8 adds two to each.
namespace sayso::cpu::SAYSO_ISA {

Ints widened(Ints halves, Ints multipliers);  // pmaddwd on those partial sums

// NOLINTBEGIN(portability-simd-intrinsics)
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)

// Assembly, so that no compiler can copy and spill the sums around it, which halves the speed.
#if defined(__AVX512VNNI__)
#define SAYSO_VNNI(name) name " %2, %1, %0"
inline constexpr Index kTileVectors = 4;
#else
#define SAYSO_VNNI(name) "%{vex%} " name " %2, %1, %0"
inline constexpr Index kTileVectors = 2;
#endif
inline constexpr Index kTileRows = 6;
inline constexpr int kRowOffset = 128;
inline constexpr bool kHalfSums = false;

HWY_INLINE Ints dot_int8(Ints sum, Ints row, Ints weights) {
  asm(SAYSO_VNNI("vpdpbusd") : "+v"(sum.raw) : "v"(row.raw), "v"(weights.raw));
  return sum;
}

HWY_INLINE Ints dot_int16(Ints sum, Ints a, Ints b) {
  asm(SAYSO_VNNI("vpdpwssd") : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}

#elif defined(__x86_64__)

#if defined(__AVX2__)
#define SAYSO_X86(name) _mm256_##name
#define SAYSO_ADD(name) "v" name " %1, %0, %0"
#else
#define SAYSO_X86(name) _mm_##name
#define SAYSO_ADD(name) name " %1, %0"
#endif
inline constexpr Index kTileVectors = 2;
inline constexpr Index kTileRows = 6;
inline constexpr int kRowOffset = 128;
inline constexpr bool kHalfSums = true;

HWY_INLINE Ints widened(Ints halves, Ints multipliers) {
  return Ints{SAYSO_X86(madd_epi16)(halves.raw, multipliers.raw)};
}

// Assembly here too, or GCC regroups the additions and spills the sums.
HWY_INLINE Ints dot_int16(Ints sum, Ints a, Ints b) {
  asm(SAYSO_ADD("paddd") : "+x"(sum.raw) : "x"(widened(a, b).raw));
  return sum;
}

HWY_INLINE Ints dot_int8(Ints sum, Ints row, Ints weights) {
  asm(SAYSO_ADD("paddw") : "+x"(sum.raw) : "x"(SAYSO_X86(maddubs_epi16)(row.raw, weights.raw)));
  return sum;
}

#elif defined(__aarch64__)

inline constexpr Index kTileVectors = 4;
inline constexpr Index kTileRows = 5;
inline constexpr int kRowOffset = 0;
inline constexpr bool kHalfSums = false;

HWY_INLINE Ints dot_int16(Ints sum, Ints a, Ints b) {
  const int16x8_t x = vreinterpretq_s16_s32(a.raw);
  const int16x8_t y = vreinterpretq_s16_s32(b.raw);
  return sum + Ints(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y)));
}

HWY_INLINE Ints dot_int8(Ints sum, Ints row, Ints weights) {
  const int8x16_t x = vreinterpretq_s8_s32(row.raw);
  const int8x16_t y = vreinterpretq_s8_s32(weights.raw);
#if defined(__ARM_FEATURE_DOTPROD)
  return Ints(vdotq_s32(sum.raw, x, y));
#else
  const int16x8_t pairs = vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y));
  return Ints(vpadalq_s16(sum.raw, pairs));
#endif
}

#elif defined(__wasm_simd128__)

inline constexpr Index kTileVectors = 2;
inline constexpr Index kTileRows = 4;
inline constexpr int kRowOffset = 0;
inline constexpr bool kHalfSums = false;

HWY_INLINE Ints dot_int16(Ints sum, Ints a, Ints b) {
  return sum + Ints{wasm_i32x4_dot_i16x8(a.raw, b.raw)};
}

// The even and the odd bytes are widened apart. A tile does that once for each operand.
HWY_INLINE Ints dot_int8(Ints sum, Ints row, Ints weights) {
  const auto odd = [](Ints v) { return Ints{wasm_i16x8_shr(v.raw, 8)}; };
  const auto even = [&](Ints v) { return odd(Ints{wasm_i16x8_shl(v.raw, 8)}); };
  return dot_int16(dot_int16(sum, even(row), even(weights)), odd(row), odd(weights));
}

#else
#error "Sayso has no dot products for this processor"
#endif
// NOLINTEND(portability-simd-intrinsics)

}  // namespace sayso::cpu::SAYSO_ISA
