#pragma once

#include <vector>

#include "base/types.h"

namespace sayso::gemma4 {

// A frame is 20 ms long, and one starts every 10 ms.
Index count_frames(Index samples);

// The log-mel magnitude spectrogram up to 8 kHz, as [frame, band].
std::vector<float> spectrogram(std::span<const float> samples, Index bands);

}  // namespace sayso::gemma4
