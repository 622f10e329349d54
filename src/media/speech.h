#pragma once

#include <functional>
#include <span>
#include <stop_token>
#include <string>

namespace sayso {

// Returns what is said in a WAV file.
using Transcribe = std::function<std::string(std::string_view wav, const std::stop_token&)>;

// Sends it in pieces of up to 30 seconds, since that is Whisper's window, and some services
// silently drop what is past it.
std::string transcript_of(std::span<const float> samples, const Transcribe& transcribe,
                          const std::stop_token& stop);

}  // namespace sayso
