#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

// The quantised block formats, written once for one value at a time and for a vector of them.
//
// Each `decode` hands one block to `out`, whose fill<Count>(first, scale, offset, quantised) takes
// the values scale * quantised(i) + offset from `first` on. `Out` also loads the bytes: from index
// i on, as many as it has lanes. A comment lists each block's fields in order, with their sizes in
// bytes. `d` scales the quantised values and `m` offsets them; both are fp16, which `out.scale`
// reads in the form that `fill` takes.
//
// All of it is inlined, since it is also compiled for instruction sets that may not be there.
#ifdef __CUDACC__
#define SAYSO_ON_GPU __device__
#define SAYSO_EACH_PART _Pragma("unroll")
#else
#define SAYSO_ON_GPU
#define SAYSO_EACH_PART _Pragma("GCC unroll 16")
#endif
#define SAYSO_ALWAYS __attribute__((always_inline))
#define SAYSO_INLINE SAYSO_ON_GPU SAYSO_ALWAYS

namespace sayso::blocks {

using Block = const std::uint8_t*;

template <class T>
SAYSO_INLINE inline T load(Block at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Fp16 to float, without branches so that loops vectorise. The multiply rebiases the exponent.
SAYSO_INLINE inline float half(Block at) {
  const std::uint32_t bits = load<std::uint16_t>(at);
  const float size = std::bit_cast<float>((bits & 0x7FFF) << 13) * 0x1p112F;
  const std::uint32_t not_finite = (bits & 0x7C00) == 0x7C00 ? 0x7F800000 : 0;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(size) | not_finite |
                              (bits & 0x8000) << 16);
}

struct OneLane {
  SAYSO_INLINE static float scale(Block at) { return half(at); }
  SAYSO_INLINE static int bytes(Block at) { return *at; }
  SAYSO_INLINE static int signed_bytes(Block at) { return load<std::int8_t>(at); }
  SAYSO_INLINE static int bits(std::uint32_t word, int first) {
    return static_cast<int>(word >> first & 1);
  }
  SAYSO_INLINE static int look_up(const std::int8_t* table, int index) { return table[index]; }
};

// Value i of `Bits`-wide values packed in groups of `Span` bytes: a group's first `Span` values
// are its bytes' lowest bits, the next `Span` the bits above those, and so on.
template <class Lanes, int Bits, int Span>
SAYSO_INLINE inline auto unpack(Block bytes, int i) {
  constexpr int kGroupValues = Span * 8 / Bits;
  return Lanes::bytes(bytes + i / kGroupValues * Span + i % Span) >>
             (i % kGroupValues / Span * Bits) &
         ((1 << Bits) - 1);
}

template <class Lanes>
SAYSO_INLINE inline auto five_bits(Block b, int i) {  // fifth bits 4, nibbles 16
  return Lanes::bits(load<std::uint32_t>(b), i) << 4 | unpack<Lanes, 4, 16>(b + 4, i);
}

template <class Scale>
SAYSO_INLINE inline Scale times(Scale value, int factor) {
  return value * static_cast<Scale>(factor);
}

// Q4_K and Q5_K start alike: d, m, then eight 6-bit scales and minimums in 12 bytes.
template <class Out, class Quantised>
SAYSO_INLINE inline void fill_eight_parts(Block b, const Out& out, Quantised quantised) {
  const auto d = out.scale(b);
  const auto m = -out.scale(b + 2);
  const Block six = b + 4;
  SAYSO_EACH_PART for (int part = 0; part < 8; ++part) {
    const int scale = part < 4 ? six[part] & 63 : (six[part + 4] & 15) | (six[part - 4] >> 6) << 4;
    const int least = part < 4 ? six[part + 4] & 63 : (six[part + 4] >> 4) | (six[part] >> 6) << 4;
    out.template fill<32>(part * 32, times(d, scale), times(m, least), quantised);
  }
}

SAYSO_ON_GPU constexpr std::int8_t kIq4Levels[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                                   1,    13,   25,  38,  53,  69,  89,  113};

// The GGUF ids of the types that have no blocks.
inline constexpr std::uint32_t kF32 = 0;
inline constexpr std::uint32_t kF16 = 1;
inline constexpr std::uint32_t kBf16 = 30;

template <std::uint32_t GgufId, int Values, int Bytes>
struct Format {
  static constexpr std::uint32_t kGgufId = GgufId;
  static constexpr int kValues = Values;
  static constexpr int kBytes = Bytes;
};

struct Q80 : Format<8, 32, 34> {  // d, values 32
  static constexpr const char* kName = "Q8_0";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    out.template fill<32>(0, out.scale(b), 0,
                          [=](int i) SAYSO_ALWAYS { return Out::signed_bytes(b + 2 + i); });
  }
};

struct Q40 : Format<2, 32, 18> {  // d, nibbles 16
  static constexpr const char* kName = "Q4_0";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    out.template fill<32>(0, out.scale(b), 0,
                          [=](int i) SAYSO_ALWAYS { return unpack<Out, 4, 16>(b + 2, i) - 8; });
  }
};

struct Q41 : Format<3, 32, 20> {  // d, m, nibbles 16
  static constexpr const char* kName = "Q4_1";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    out.template fill<32>(0, out.scale(b), out.scale(b + 2),
                          [=](int i) SAYSO_ALWAYS { return unpack<Out, 4, 16>(b + 4, i); });
  }
};

struct Q50 : Format<6, 32, 22> {  // d, five bits 20
  static constexpr const char* kName = "Q5_0";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    out.template fill<32>(0, out.scale(b), 0,
                          [=](int i) SAYSO_ALWAYS { return five_bits<Out>(b + 2, i) - 16; });
  }
};

struct Q51 : Format<7, 32, 24> {  // d, m, five bits 20
  static constexpr const char* kName = "Q5_1";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    out.template fill<32>(0, out.scale(b), out.scale(b + 2),
                          [=](int i) SAYSO_ALWAYS { return five_bits<Out>(b + 4, i); });
  }
};

struct Q2K : Format<10, 256, 84> {  // scale and minimum nibbles 16, values 64, d, m
  static constexpr const char* kName = "Q2_K";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    for (int part = 0; part < 16; ++part) {
      out.template fill<16>(part * 16, times(out.scale(b + 80), b[part] & 15),
                            -times(out.scale(b + 82), b[part] >> 4),
                            [=](int i) SAYSO_ALWAYS { return unpack<Out, 2, 32>(b + 16, i); });
    }
  }
};

struct Q3K : Format<11, 256, 110> {  // third bits 32, low bits 64, scales' low 8 and high 4, d
  static constexpr const char* kName = "Q3_K";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    for (int part = 0; part < 16; ++part) {
      const int scale =
          (unpack<OneLane, 2, 4>(b + 104, part) << 4 | unpack<OneLane, 4, 8>(b + 96, part)) - 32;
      out.template fill<16>(
          part * 16, times(out.scale(b + 108), scale), 0, [=](int i) SAYSO_ALWAYS {
            return (unpack<Out, 1, 32>(b, i) << 2 | unpack<Out, 2, 32>(b + 32, i)) - 4;
          });
    }
  }
};

struct Q4K : Format<12, 256, 144> {  // start 16, nibbles 128
  static constexpr const char* kName = "Q4_K";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    fill_eight_parts(b, out, [=](int i) SAYSO_ALWAYS { return unpack<Out, 4, 32>(b + 16, i); });
  }
};

struct Q5K : Format<13, 256, 176> {  // start 16, fifth bits 32, nibbles 128
  static constexpr const char* kName = "Q5_K";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    fill_eight_parts(b, out, [=](int i) SAYSO_ALWAYS {
      return unpack<Out, 1, 32>(b + 16, i) << 4 | unpack<Out, 4, 32>(b + 48, i);
    });
  }
};

struct Q6K : Format<14, 256, 210> {  // nibbles 128, high bits 64, signed scales 16, d
  static constexpr const char* kName = "Q6_K";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    const auto d = out.scale(b + 208);
    SAYSO_EACH_PART for (int part = 0; part < 16; ++part) {
      out.template fill<16>(
          part * 16, times(d, load<std::int8_t>(b + 192 + part)), 0, [=](int i) SAYSO_ALWAYS {
            return (unpack<Out, 2, 32>(b + 128, i) << 4 | unpack<Out, 4, 64>(b, i)) - 32;
          });
    }
  }
};

struct Iq4Nl : Format<20, 32, 18> {  // d, level indices 16
  static constexpr const char* kName = "IQ4_NL";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    out.template fill<32>(0, out.scale(b), 0, [=](int i) SAYSO_ALWAYS {
      return Out::look_up(kIq4Levels, unpack<Out, 4, 16>(b + 2, i));
    });
  }
};

struct Iq4Xs : Format<23, 256, 136> {  // d, scales' high 2 and low 4, level indices 128
  static constexpr const char* kName = "IQ4_XS";
  template <class Out>
  SAYSO_INLINE static void decode(Block b, const Out& out) {
    for (int part = 0; part < 8; ++part) {
      const int scale =
          (unpack<OneLane, 2, 1>(b + 2, part) << 4 | unpack<OneLane, 4, 1>(b + 4, part)) - 32;
      out.template fill<32>(part * 32, times(out.scale(b), scale), 0, [=](int i) SAYSO_ALWAYS {
        return Out::look_up(kIq4Levels, unpack<Out, 4, 16>(b + 8, i));
      });
    }
  }
};

template <class... Formats>
struct List {};
using All = List<Q80, Q40, Q41, Q50, Q51, Q2K, Q3K, Q4K, Q5K, Q6K, Iq4Nl, Iq4Xs>;

}  // namespace sayso::blocks
