#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
}

#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace sayso::decode {

// Frees what FFmpeg allocates.
template <auto release>
struct Releaser {
  void operator()(auto* object) const { release(&object); }
};
using Packet = std::unique_ptr<AVPacket, Releaser<av_packet_free>>;
using Frame = std::unique_ptr<AVFrame, Releaser<av_frame_free>>;

// Throws, with FFmpeg's reason, if one of its functions failed.
void check(int status);

struct Track {
  const AVStream* stream = nullptr;  // if the file has one of this kind
  std::vector<Packet> packets;       // in the order of decoding. Each has a pts
};

// A video or sound file, taken apart but not decoded. That is quick, and shows whether all of it is
// there.
class Container {
 public:
  // `formats` are FFmpeg's names for those that it may be in, and `noun` is a person's.
  Container(std::string_view bytes, const char* formats, std::string_view noun);

  Track video;
  Track sound;
  double start = 0;  // seconds
  double duration = 0;

 private:
  void open(const char* formats, std::string_view noun);
  void find_tracks();
  void read_packets();

  std::string_view bytes_;
  Index position_ = 0;
  std::unique_ptr<AVIOContext, void (*)(AVIOContext*)> input_;
  std::unique_ptr<AVFormatContext, Releaser<avformat_close_input>> format_;
};

class Decoder {
 public:
  Decoder(const AVStream& stream, std::function<void(const AVFrame&)> take);

  // A picture that is not `wanted` is skipped, unless others are predicted from it. Returns
  // FFmpeg's status.
  [[nodiscard]] int send(const AVPacket& packet, bool wanted = true);
  // Gives what is still held. Decoding can then start again at any key frame.
  void drain();

 private:
  void receive();

  std::function<void(const AVFrame&)> take_;
  std::unique_ptr<AVCodecContext, Releaser<avcodec_free_context>> codec_;
  Frame frame_{av_frame_alloc()};
};

}  // namespace sayso::decode
