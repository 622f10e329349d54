#include "checkpoint/weight_type.h"

#include <algorithm>
#include <array>

#include "checkpoint/blocks.h"

namespace sayso {
namespace {
using blocks::Block;

struct Floats : blocks::OneLane {
  template <int Count, class Quantised>
  void fill(int first, float scale, float offset, Quantised quantised) const {
    for (int i = first; i < first + Count; ++i)
      out[i] = scale * static_cast<float>(quantised(i)) + offset;
  }
  float* out;
};

template <class Format>
constexpr WeightType quantised() {
  return {Format::kName, Format::kGgufId, Format::kValues, Format::kBytes,
          [](Block start, Index count, float* out) {
            for (Index i = 0; i < count; ++i)
              Format::decode(start + i * Format::kBytes, Floats{{}, out + i * Format::kValues});
          }};
}

float bf16(Block at) {
  return std::bit_cast<float>(std::uint32_t{blocks::load<std::uint16_t>(at)} << 16);
}

template <float (*Decode)(Block), Index Size>
constexpr WeightType plain(std::string_view name, std::uint32_t gguf_id) {
  return {name, gguf_id, 1, Size, [](Block start, Index count, float* out) {
            for (Index i = 0; i < count; ++i) out[i] = Decode(start + i * Size);
          }};
}

template <class... Formats>
constexpr auto all_types(blocks::List<Formats...> /*formats*/) {
  return std::array{plain<blocks::load<float>, 4>("F32", blocks::kF32),
                    plain<blocks::half, 2>("F16", blocks::kF16),
                    plain<bf16, 2>("BF16", blocks::kBf16), quantised<Formats>()...};
}
constexpr std::array kTypes = all_types(blocks::All());

template <class Key>
const WeightType* find(Key WeightType::* field, Key key) {
  const auto found = std::find_if(kTypes.begin(), kTypes.end(),
                                  [&](const WeightType& type) { return type.*field == key; });
  return found == kTypes.end() ? nullptr : &*found;
}

}  // namespace

std::span<const WeightType> weight_types() {
  return kTypes;
}

const WeightType* find_weight_type(std::string_view name) {
  return find(&WeightType::name, name);
}

const WeightType* find_weight_type(std::uint32_t gguf_id) {
  return find(&WeightType::gguf_id, gguf_id);
}

}  // namespace sayso
