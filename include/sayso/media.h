#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace sayso {

// A decoded picture or sound, for a model with image or audio input.
class Medium {
 public:
  enum class Kind {
    picture,
    frame,  // of a video: a picture that gets fewer tokens
    sound,
  };
  static constexpr std::ptrdiff_t kSampleRate = 16000;

  // `rgb` is [height, width, 3], upright and in sRGB. The engine resizes it for its model.
  Medium(Kind its_kind, std::ptrdiff_t its_width, std::ptrdiff_t its_height,
         std::vector<std::uint8_t> its_rgb);
  // One channel at kSampleRate, from -1 to 1.
  explicit Medium(std::vector<float> its_samples);

  bool operator==(const Medium&) const = default;
  [[nodiscard]] std::ptrdiff_t bytes() const {
    return static_cast<std::ptrdiff_t>(rgb.size() + samples.size() * sizeof(float));
  }

  const Kind kind;
  const std::ptrdiff_t width = 0;
  const std::ptrdiff_t height = 0;
  const std::vector<std::uint8_t> rgb;
  const std::vector<float> samples;
  // The text that stands for it: wherever this occurs in a state, in instructions, in a description
  // or in a message that lists the medium, the model gets the medium instead.
  const std::string mark;
};

using Media = std::vector<std::shared_ptr<const Medium>>;

}  // namespace sayso
