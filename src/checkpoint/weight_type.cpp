#include "checkpoint/weight_type.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace sayso {
namespace {

// Each decoder turns one block into floats. Its comment lists the block's fields in order, with
// their sizes in bytes. `d` scales the quantised values and `m` offsets them; both are halves.
using Block = const std::uint8_t*;

template <class T>
T load(Block at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Free of branches, so that a loop over it vectorises. The product moves the exponent's bias.
float half(Block at) {
  const std::uint32_t bits = load<std::uint16_t>(at);
  const float size = std::bit_cast<float>((bits & 0x7FFF) << 13) * 0x1p112F;
  const std::uint32_t not_finite = (bits & 0x7C00) == 0x7C00 ? 0x7F800000 : 0;
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(size) | not_finite |
                              (bits & 0x8000) << 16);
}

// Value i of `Bits`-wide values packed in groups of `Span` bytes: a group's first `Span` values
// are its bytes' lowest bits, the next `Span` the bits above those, and so on.
template <int Bits, int Span>
int unpack(Block bytes, int i) {
  constexpr int kGroupValues = Span * 8 / Bits;
  return bytes[i / kGroupValues * Span + i % Span] >> (i % kGroupValues / Span * Bits) &
         ((1 << Bits) - 1);
}

// Fills `Count` values as scale * quantised(i) + offset, starting with value `first`.
template <int Count, class Quantised>
void fill(float* out, int first, float scale, float offset, Quantised quantised) {
  for (int i = first; i < first + Count; ++i) {
    out[i] = scale * static_cast<float>(quantised(i)) + offset;
  }
}

void f32(Block b, float* out) {
  *out = load<float>(b);
}

void f16(Block b, float* out) {
  *out = half(b);
}

void bf16(Block b, float* out) {
  *out = std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(b)} << 16);
}

void q8_0(Block b, float* out) {  // d, values 32
  fill<32>(out, 0, half(b), 0, [=](int i) { return load<std::int8_t>(b + 2 + i); });
}

void q4_0(Block b, float* out) {  // d, nibbles 16
  fill<32>(out, 0, half(b), 0, [=](int i) { return unpack<4, 16>(b + 2, i) - 8; });
}

void q4_1(Block b, float* out) {  // d, m, nibbles 16
  fill<32>(out, 0, half(b), half(b + 2), [=](int i) { return unpack<4, 16>(b + 4, i); });
}

int five_bits(Block b, int i) {  // fifth bits 4, nibbles 16
  return unpack<1, 1>(b, i) << 4 | unpack<4, 16>(b + 4, i);
}

void q5_0(Block b, float* out) {  // d, five bits 20
  fill<32>(out, 0, half(b), 0, [=](int i) { return five_bits(b + 2, i) - 16; });
}

void q5_1(Block b, float* out) {  // d, m, five bits 20
  fill<32>(out, 0, half(b), half(b + 2), [=](int i) { return five_bits(b + 4, i); });
}

float times(Block half_at, int factor) {
  return half(half_at) * static_cast<float>(factor);
}

void q2_k(Block b, float* out) {  // scale and minimum nibbles 16, values 64, d, m
  for (int part = 0; part < 16; ++part) {
    fill<16>(out, part * 16, times(b + 80, b[part] & 15), -times(b + 82, b[part] >> 4),
             [=](int i) { return unpack<2, 32>(b + 16, i); });
  }
}

void q3_k(Block b, float* out) {  // third bits 32, low bits 64, scales' low 8 and high 4, d
  for (int part = 0; part < 16; ++part) {
    const int scale = (unpack<2, 4>(b + 104, part) << 4 | unpack<4, 8>(b + 96, part)) - 32;
    fill<16>(out, part * 16, times(b + 108, scale), 0,
             [=](int i) { return (unpack<1, 32>(b, i) << 2 | unpack<2, 32>(b + 32, i)) - 4; });
  }
}

// Q4_K and Q5_K start alike: d, m, then eight 6-bit scales and minimums in 12 bytes.
template <class Quantised>
void fill_eight_parts(Block b, float* out, Quantised quantised) {
  const Block six = b + 4;
  for (int part = 0; part < 8; ++part) {
    const int scale = part < 4 ? six[part] & 63 : (six[part + 4] & 15) | (six[part - 4] >> 6) << 4;
    const int least = part < 4 ? six[part + 4] & 63 : (six[part + 4] >> 4) | (six[part] >> 6) << 4;
    fill<32>(out, part * 32, times(b, scale), -times(b + 2, least), quantised);
  }
}

void q4_k(Block b, float* out) {  // start 16, nibbles 128
  fill_eight_parts(b, out, [=](int i) { return unpack<4, 32>(b + 16, i); });
}

void q5_k(Block b, float* out) {  // start 16, fifth bits 32, nibbles 128
  fill_eight_parts(b, out,
                   [=](int i) { return unpack<1, 32>(b + 16, i) << 4 | unpack<4, 32>(b + 48, i); });
}

void q6_k(Block b, float* out) {  // nibbles 128, high bits 64, signed scales 16, d
  for (int part = 0; part < 16; ++part) {
    fill<16>(out, part * 16, times(b + 208, load<std::int8_t>(b + 192 + part)), 0,
             [=](int i) { return (unpack<2, 32>(b + 128, i) << 4 | unpack<4, 64>(b, i)) - 32; });
  }
}

constexpr std::array kIq4Levels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                   1,    13,   25,  38,  53,  69,  89,  113};

void iq4_nl(Block b, float* out) {  // d, level indices 16
  fill<32>(out, 0, half(b), 0, [=](int i) { return kIq4Levels[unpack<4, 16>(b + 2, i)]; });
}

void iq4_xs(Block b, float* out) {  // d, scales' high 2 and low 4, level indices 128
  for (int part = 0; part < 8; ++part) {
    const int scale = (unpack<2, 1>(b + 2, part) << 4 | unpack<4, 1>(b + 4, part)) - 32;
    fill<32>(out, part * 32, times(b, scale), 0,
             [=](int i) { return kIq4Levels[unpack<4, 16>(b + 8, i)]; });
  }
}

template <void (*DecodeBlock)(Block, float*), Index Values, Index Size>
constexpr WeightType type(std::string_view name, std::uint32_t gguf_id) {
  return {name, gguf_id, Values, Size, [](Block blocks, Index count, float* out) {
            for (Index i = 0; i < count; ++i) DecodeBlock(blocks + i * Size, out + i * Values);
          }};
}

constexpr std::array kTypes = {
    type<f32, 1, 4>("F32", 0),
    type<f16, 1, 2>("F16", 1),
    type<bf16, 1, 2>("BF16", 30),
    type<q8_0, 32, 34>("Q8_0", 8),
    type<q4_0, 32, 18>("Q4_0", 2),
    type<q4_1, 32, 20>("Q4_1", 3),
    type<q5_0, 32, 22>("Q5_0", 6),
    type<q5_1, 32, 24>("Q5_1", 7),
    type<q2_k, 256, 84>("Q2_K", 10),
    type<q3_k, 256, 110>("Q3_K", 11),
    type<q4_k, 256, 144>("Q4_K", 12),
    type<q5_k, 256, 176>("Q5_K", 13),
    type<q6_k, 256, 210>("Q6_K", 14),
    type<iq4_nl, 32, 18>("IQ4_NL", 20),
    type<iq4_xs, 256, 136>("IQ4_XS", 23),
};

template <class Key>
const WeightType* find(Key WeightType::*field, Key key) {
  const auto* found = std::find_if(kTypes.begin(), kTypes.end(),
                                   [&](const WeightType& type) { return type.*field == key; });
  return found == kTypes.end() ? nullptr : found;
}

}  // namespace

const WeightType* find_weight_type(std::string_view name) {
  return find(&WeightType::name, name);
}

const WeightType* find_weight_type(std::uint32_t gguf_id) {
  return find(&WeightType::gguf_id, gguf_id);
}

}  // namespace sayso
