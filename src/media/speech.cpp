#include "media/speech.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/fail.h"
#include "base/types.h"
#include "sayso/media.h"
#include "text/unicode.h"

namespace sayso {
namespace {

constexpr Index kRate = Medium::kSampleRate;

// The next piece ends at the quietest moment of its last five seconds, so as not to split a word.
Index length_of_piece(std::span<const float> samples) {
  constexpr Index kLongest = 30 * kRate;
  constexpr Index kMoment = kRate / 5;
  if (std::ssize(samples) <= kLongest) return std::ssize(samples);
  Index best = kLongest;
  float least = std::numeric_limits<float>::infinity();
  // At least half a second is left over, since services refuse very short audio.
  for (Index at = kLongest - 5 * kRate; at + kRate / 2 + kMoment <= kLongest; at += kMoment / 2) {
    const float* moment = &samples[at];
    const float energy = std::inner_product(moment, moment + kMoment, moment, 0.0F);
    if (energy < least) best = at + kMoment / 2;
    least = std::min(least, energy);
  }
  return best;
}

// Mono 16-bit PCM.
std::string wav_of(std::span<const float> samples) {
  std::string wav;
  const auto put = [&](std::string_view tag, std::initializer_list<std::pair<Index, int>> numbers) {
    wav += tag;
    for (const auto& [value, bytes] : numbers) {
      for (int i = 0; i < bytes; ++i) wav += static_cast<char>(value >> (8 * i));
    }
  };
  const Index size = 2 * std::ssize(samples);
  put("RIFF", {{36 + size, 4}});
  put("WAVEfmt ", {{16, 4}, {1, 2}, {1, 2}, {kRate, 4}, {2 * kRate, 4}, {2, 2}, {16, 2}});
  put("data", {{size, 4}});
  for (const float sample : samples)
    put("", {{std::clamp(std::lround(32768 * sample), -32768L, 32767L), 2}});
  return wav;
}

}  // namespace

std::string transcript_of(std::span<const float> samples, const Transcribe& transcribe,
                          const std::stop_token& stop) {
  std::string text;
  while (!samples.empty()) {
    if (stop.stop_requested()) throw cancellation();
    const Index length = length_of_piece(samples);
    const std::string said = transcribe(wav_of(samples.first(length)), stop);
    if (!is_blank(said)) text.append(text.empty() ? "" : " ").append(trimmed(said));
    samples = samples.subspan(length);
  }
  return text;
}

}  // namespace sayso
