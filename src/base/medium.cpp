#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "base/hash.h"
#include "sayso/media.h"

namespace sayso {
namespace {

template <class Value>
std::string mark_of(std::string_view kind, std::ptrdiff_t width, const std::vector<Value>& values) {
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()),
                               values.size() * sizeof(Value));
  return std::format("<{}:{}>", kind, Hasher().add(std::to_string(width)).add(bytes).digest());
}

}  // namespace

Medium::Medium(Kind its_kind, std::ptrdiff_t its_width, std::ptrdiff_t its_height,
               std::vector<std::uint8_t> its_rgb)
    : kind(its_kind),
      width(its_width),
      height(its_height),
      rgb(std::move(its_rgb)),
      mark(mark_of(kind == Kind::frame ? "frame" : "picture", width, rgb)) {
  constexpr std::ptrdiff_t kLongestSide = 1 << 16;
  if (kind == Kind::sound || std::min(width, height) < 1 ||
      std::max(width, height) > kLongestSide || std::ssize(rgb) != 3 * width * height) {
    fail(ErrorCode::invalid, "{} bytes are not a picture of {} by {} RGB pixels", rgb.size(), width,
         height);
  }
}

Medium::Medium(std::vector<float> its_samples)
    : kind(Kind::sound), samples(std::move(its_samples)), mark(mark_of("sound", 0, samples)) {
  if (samples.empty() || !std::ranges::all_of(samples, [](float x) { return std::abs(x) < 1e6; }))
    fail(ErrorCode::invalid, "a sound needs samples, from about -1 to 1");
}

}  // namespace sayso
