#include "models/picture.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace sayso {
namespace {

constexpr int kFractionBits = 22;  // of a weight, which leaves room for sums of bytes

double sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

double response(Filter filter, double x) {
  x = std::abs(x);
  if (filter == Filter::lanczos) return x < 3 ? sinc(x) * sinc(x / 3) : 0;
  return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

// Resamples the lines of [from, length] bytes into `to` of them. Whole lines are summed, so the
// loops are plain vector work.
std::vector<std::uint8_t> resample_lines(std::span<const std::uint8_t> in, Index from, Index to,
                                         Filter filter) {
  const Index length = std::ssize(in) / from;
  const double step = static_cast<double>(from) / static_cast<double>(to);
  const double stretch = std::max(1.0, step);
  const double reach = (filter == Filter::lanczos ? 3 : 2) * stretch;
  std::vector<std::uint8_t> out(to * length);
  std::vector<double> weights;
  std::vector<std::int32_t> sums;
  for (Index line = 0; line < to; ++line) {
    const double centre = (static_cast<double>(line) + 0.5) * step;
    const auto first = std::max<Index>(0, std::llround(centre - reach));
    const auto end = std::min<Index>(from, std::llround(centre + reach));
    weights.clear();
    for (Index i = first; i < end; ++i)
      weights.push_back(response(filter, (static_cast<double>(i) - centre + 0.5) / stretch));
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);

    sums.assign(length, 1 << (kFractionBits - 1));
    for (Index i = first; i < end; ++i) {
      const auto weight = static_cast<std::int32_t>(
          std::lround(std::ldexp(weights[i - first] / total, kFractionBits)));
      const std::uint8_t* source = &in[i * length];
      for (Index k = 0; k < length; ++k) sums[k] += weight * source[k];
    }
    std::ranges::transform(sums, &out[line * length], [](std::int32_t sum) {
      return std::clamp(sum >> kFractionBits, 0, 255);
    });
  }
  return out;
}

// [lines, pixels, 3] to [pixels, lines, 3], in blocks that stay in the cache.
std::vector<std::uint8_t> transposed(std::span<const std::uint8_t> in, Index lines) {
  constexpr Index kBlock = 32;
  const Index pixels = std::ssize(in) / lines / 3;
  std::vector<std::uint8_t> out(in.size());
  for (Index first = 0; first < lines; first += kBlock) {
    for (Index pixel = 0; pixel < pixels; ++pixel) {
      for (Index line = first; line < std::min(first + kBlock, lines); ++line) {
        for (Index c = 0; c < 3; ++c)
          out[(pixel * lines + line) * 3 + c] = in[(line * pixels + pixel) * 3 + c];
      }
    }
  }
  return out;
}

}  // namespace

Picture resized(const Picture& picture, Index width, Index height, Filter filter) {
  Picture out = picture;
  const auto set_height = [&] {
    if (out.height != height)
      out.rgb = resample_lines(out.rgb, std::exchange(out.height, height), height, filter);
  };
  // Each resize rounds to bytes, so their order matters. This is Pillow's choice of the cheaper.
  if (out.height - height > std::max<Index>(0, 2 * (out.width - width))) set_height();
  if (out.width != width) {
    const std::vector<std::uint8_t> columns = transposed(out.rgb, out.height);
    out.rgb =
        transposed(resample_lines(columns, std::exchange(out.width, width), width, filter), width);
  }
  set_height();
  return out;
}

PatchGrid::Place PatchGrid::place(Index index) const {
  const Index whole = index / (group * group);
  const Index across = columns / group;
  return {whole / across * group + index / group % group, whole % across * group + index % group};
}

std::vector<float> PatchGrid::cut(const Picture& picture, bool planar, Place corner) const {
  std::vector<float> values(count() * side * side * 3);
  const Index pixel_step = planar ? 1 : 3;
  const Index channel_step = planar ? side * side : 1;
  for (Index patch = 0; patch < count(); ++patch) {
    const auto [row, column] = place(patch);
    for (Index y = 0; y < side; ++y) {
      const std::uint8_t* in =
          &picture
               .rgb[((corner.y + row * side + y) * picture.width + corner.x + column * side) * 3];
      float* out = &values[patch * side * side * 3 + y * side * pixel_step];
      for (Index x = 0; x < side; ++x) {
        for (Index c = 0; c < 3; ++c)
          out[x * pixel_step + c * channel_step] = static_cast<float>(in[3 * x + c]) / 127.5F - 1;
      }
    }
  }
  return values;
}

}  // namespace sayso
