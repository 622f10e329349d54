#pragma once

#include "backend/cpu/kernels/vectors.h"
#include "checkpoint/blocks.h"

namespace sayso::cpu::SAYSO_ISA {

// The loads that checkpoint/blocks.h needs, as compiler vector types so that operators work.
template <class Integer>
struct VectorLanes {
  static constexpr hn::CappedTag<Integer, 16> kTag{};  // the fewest values that share a scale
  static constexpr int kCount = hn::MaxLanes(kTag);
  using Vector = hn::Vec<decltype(kTag)>;
  using Lanes [[gnu::vector_size(kCount * sizeof(Integer))]] = Integer;

  static HWY_INLINE Lanes lanes(Vector v) { return reinterpret_cast<Lanes>(v.raw); }
  static HWY_INLINE Vector vector(Lanes v) {
    return Vector{reinterpret_cast<decltype(hn::Zero(kTag).raw)>(v)};
  }

  template <class Byte>
  static HWY_INLINE Lanes bytes(const Byte* at) {
    return lanes(hn::PromoteTo(kTag, hn::LoadU(hn::Rebind<Byte, decltype(kTag)>(), at)));
  }
  static HWY_INLINE Lanes signed_bytes(blocks::Block at) {
    return bytes(reinterpret_cast<const std::int8_t*>(at));
  }
  static HWY_INLINE Lanes bits(std::uint32_t word, int first) {
    static constexpr Integer kMasks[] = {
        1,   2,   4,    8,    16,   32,   64,    128,
        256, 512, 1024, 2048, 4096, 8192, 16384, static_cast<Integer>(32768)};
    const auto own = static_cast<Integer>(word >> first & 0xFFFF);
    return ((lanes(hn::LoadU(kTag, kMasks)) & own) != 0) & 1;
  }
  static HWY_INLINE Lanes look_up(const std::int8_t* table, Lanes indices) {
    constexpr int kSpare = 8 * sizeof(Integer) - 8;
    const auto levels = hn::LoadDup128(hn::Repartition<std::int8_t, decltype(kTag)>(), table);
    return lanes(hn::ShiftRight<kSpare>(
        hn::ShiftLeft<kSpare>(hn::TableLookupBytes(levels, vector(indices)))));
  }
};

// The same bits as the scalar decoders give.
struct ToFloats : VectorLanes<std::int32_t> {
  static HWY_INLINE float scale(blocks::Block at) { return blocks::half(at); }

  template <int Count, class Quantised>
  HWY_INLINE void fill(int first, float scale, float offset, Quantised quantised) const {
    SAYSO_UNROLL for (int i = first; i < first + Count; i += kCount) {
      hn::StoreU(hn::Set(kF, scale) * hn::ConvertTo(kF, vector(quantised(i))) + hn::Set(kF, offset),
                 kF, out + i);
    }
  }
  float* out;
};

// Dequantises in int16 fixed point, which has twice the lanes of floats and leaves the scales to
// the integer units. Intermediate terms may wrap around, as long as the final value fits.
struct ToInt16 : VectorLanes<std::int16_t> {
  static constexpr int kFractionBits = 23;

  [[nodiscard]] HWY_INLINE std::uint64_t scale(blocks::Block at) const {
    const hn::FixedTag<float, 1> one;
    const auto stored =
        hn::BitCast(hn::FixedTag<hwy::float16_t, 1>(),
                    hn::Set(hn::FixedTag<std::uint16_t, 1>(), blocks::load<std::uint16_t>(at)));
    return __builtin_llrintf(hn::GetLane(hn::PromoteTo(one, stored)) *
                             (factor * (1 << kFractionBits)));
  }

  template <int Count, class Quantised>
  HWY_INLINE void fill(int first, std::uint64_t scale, std::uint64_t offset,
                       Quantised quantised) const {
    const auto all = [](std::uint64_t value) {
      return hn::Set(kTag, static_cast<std::int16_t>(value));
    };
    const Vector whole = all(scale >> kFractionBits);
    const Vector fraction = all(scale >> (kFractionBits - 15) & 0x7FFF);
    const Vector start = all((offset + (1 << (kFractionBits - 1))) >> kFractionBits);
    SAYSO_UNROLL for (int i = first; i < first + Count; i += kCount) {
      const Vector values = vector(quantised(i));
      hn::StoreU(values * whole + hn::MulFixedPoint15(values, fraction) + start, kTag, out + i);
    }
  }
  float factor;
  std::int16_t* out;
};

template <class Format>
inline constexpr BlockDecoder kDecoder = {
    [](const std::byte* start, Index count, float* HWY_RESTRICT out) {
      for (Index i = 0; i < count; i += Format::kValues, start += Format::kBytes) {
        Format::decode(reinterpret_cast<blocks::Block>(start), ToFloats{{}, out + i});
      }
    },
    [](const std::byte* start, Index count, float factor, std::int16_t* HWY_RESTRICT out) {
      for (Index i = 0; i < count; i += Format::kValues, start += Format::kBytes) {
        Format::decode(reinterpret_cast<blocks::Block>(start), ToInt16{{}, factor, out + i});
      }
    }};

template <class... Formats>
HWY_INLINE const BlockDecoder* find_among(std::uint32_t gguf_id,
                                          blocks::List<Formats...> /*formats*/) {
  const BlockDecoder* found = nullptr;
  ((found = Formats::kGgufId == gguf_id ? &kDecoder<Formats> : found), ...);
  return found;
}

inline const BlockDecoder* find_decoder(std::uint32_t gguf_id) {
  return find_among(gguf_id, blocks::All());
}

}  // namespace sayso::cpu::SAYSO_ISA
