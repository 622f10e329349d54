extern "C" {
#include <libswscale/swscale.h>
}

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>

#include "base/fail.h"
#include "decode/recordings/recording.h"

namespace sayso::decode {
namespace {

constexpr double kFramePixels = 1024 * 1024;  // a frame gets few tokens, and there are many

// RGBA with square pixels, of at most this area.
Frame converted(const AVFrame& frame, const AVStream& stream, double most_pixels) {
  const AVRational aspect =
      stream.sample_aspect_ratio.num > 0 ? stream.sample_aspect_ratio : frame.sample_aspect_ratio;
  const double width = frame.width * (aspect.num > 0 ? std::clamp(av_q2d(aspect), 0.25, 4.0) : 1);
  const double scale = std::min(1.0, std::sqrt(most_pixels / width / frame.height));
  Frame rgba(av_frame_alloc());
  rgba->format = AV_PIX_FMT_RGBA;
  rgba->width = std::max(1, static_cast<int>(std::lround(width * scale)));
  rgba->height = std::max(1, static_cast<int>(std::lround(frame.height * scale)));
  check(av_frame_get_buffer(rgba.get(), 0));
  const std::unique_ptr<SwsContext, decltype(&sws_freeContext)> scaler(
      sws_getContext(frame.width, frame.height, static_cast<AVPixelFormat>(frame.format),
                     rgba->width, rgba->height, AV_PIX_FMT_RGBA,
                     SWS_BICUBIC | SWS_ACCURATE_RND | SWS_FULL_CHR_H_INT, nullptr, nullptr,
                     nullptr),
      sws_freeContext);
  if (!scaler) check(AVERROR(EINVAL));
  const int* matrix = sws_getCoefficients(frame.colorspace);
  sws_setColorspaceDetails(scaler.get(), matrix, frame.color_range == AVCOL_RANGE_JPEG ? 1 : 0,
                           matrix, 1, 0, 1 << 16, 1 << 16);
  check(sws_scale(scaler.get(), frame.data, frame.linesize, 0, frame.height, rgba->data,
                  rgba->linesize));
  return rgba;
}

// A phone stores frames as its sensor lies, with a matrix that takes (x, y) to (ax + cy, bx + dy).
std::array<std::int64_t, 4> display_matrix(const AVStream& stream) {
  std::array<std::int32_t, 9> m = {1, 0, 0, 0, 1};
#if LIBAVFORMAT_VERSION_MAJOR < 61
  const std::uint8_t* data = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#else
  const AVPacketSideData* side =
      av_packet_side_data_get(stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data,
                              AV_PKT_DATA_DISPLAYMATRIX);
  const std::uint8_t* data = side != nullptr ? side->data : nullptr;
#endif
  if (data != nullptr) std::memcpy(m.data(), data, sizeof m);
  return {m[0], m[1], m[3], m[4]};
}

// Upright, and on white.
void add_frame(const AVFrame& frame, const AVStream& stream, Record::Type type, Index second,
               Extract& out) {
  const Frame rgba =
      converted(frame, stream, type == Record::Type::frame ? kFramePixels : kKeptPixels);
  const auto [a, b, c, d] = display_matrix(stream);
  const bool sideways = std::abs(b) > std::abs(a);
  const Index width = sideways ? rgba->height : rgba->width;
  std::vector<std::uint8_t> rgb(Index{3} * rgba->width * rgba->height);
  for (Index y = 0; y < rgba->height; ++y) {
    const Index down = (sideways ? c : d) < 0 ? rgba->height - 1 - y : y;
    for (Index x = 0; x < rgba->width; ++x) {
      const Index along = (sideways ? b : a) < 0 ? rgba->width - 1 - x : x;
      const std::uint8_t* from = rgba->data[0] + y * rgba->linesize[0] + 4 * x;
      std::uint8_t* to = &rgb[3 * (sideways ? along * width + down : down * width + along)];
      for (int i = 0; i < 3; ++i) to[i] = 255 - (255 - from[i]) * from[3] / 255;
    }
  }
  out.add_pixels(type, width, rgb, second);
}

bool is_key(const Packet& packet) {
  return (packet->flags & AV_PKT_FLAG_KEY) != 0;
}

// The frames to show, as their seconds by their pts: one a second at most, each from the middle of
// an equal stretch. A key frame near there is preferred, since it is decoded without any other.
std::map<std::int64_t, double> choose_frames(const Container& file, Index most) {
  std::map<double, const Packet*> frames;
  std::map<double, const Packet*> keys;
  for (const Packet& packet : file.video.packets) {
    if ((packet->flags & AV_PKT_FLAG_DISCARD) != 0) continue;
    const double time =
        static_cast<double>(packet->pts) * av_q2d(file.video.stream->time_base) - file.start;
    frames[time] = &packet;
    if (is_key(packet)) keys[time] = &packet;
  }
  if (frames.empty()) fail(ErrorCode::invalid, "it has no pictures");
  const Index count = std::clamp<Index>(std::lround(file.duration), 1, most);
  const double stretch = file.duration / static_cast<double>(count);
  std::map<std::int64_t, double> chosen;
  for (Index i = 0; i < count; ++i) {
    const double middle = (static_cast<double>(i) + 0.5) * stretch;
    const auto distance = [&](const auto& key) { return std::abs(key.first - middle); };
    auto frame = std::ranges::min_element(keys, {}, distance);
    if (frame == keys.end() || distance(*frame) > stretch / 3)
      frame = std::prev(frames.upper_bound(std::max(middle, frames.begin()->first)));
    chosen[(*frame->second)->pts] = frame->first;
  }
  return chosen;
}

}  // namespace

void read_frames(const Container& file, Extract& out) {
  const std::vector<Packet>& packets = file.video.packets;
  const std::map<std::int64_t, double> chosen = choose_frames(file, out.order.most_frames);
  // Each needs the packets from the last key frame that is shown before it.
  std::vector<bool> needed(packets.size());
  for (Index last = 0; last < std::ssize(packets); ++last) {
    if (!chosen.contains(packets[last]->pts)) continue;
    for (Index i = last; i >= 0 && !needed[i]; --i) {
      needed[i] = true;
      if (is_key(packets[i]) && packets[i]->pts <= packets[last]->pts) break;
    }
  }
  auto next = chosen.begin();
  Decoder decoder(*file.video.stream, [&](const AVFrame& frame) {
    if (next == chosen.end() || frame.pts < next->first) return;
    if (frame.decode_error_flags != 0) check(AVERROR_INVALIDDATA);
    add_frame(frame, *file.video.stream, Record::Type::frame, static_cast<Index>(next->second),
              out);
    ++next;
  });
  for (std::size_t i = 0; i < packets.size(); ++i) {
    if (!needed[i]) continue;
    check(decoder.send(*packets[i], chosen.contains(packets[i]->pts)));
    if (i + 1 == packets.size() || !needed[i + 1]) decoder.drain();
  }
  if (next == chosen.begin()) check(AVERROR_INVALIDDATA);
}

void read_still(const Container& file, Extract& out) {
  if (file.video.packets.empty()) check(AVERROR_INVALIDDATA);
  Decoder decoder(*file.video.stream, [&](const AVFrame& frame) {
    add_frame(frame, *file.video.stream, Record::Type::picture, 0, out);
  });
  check(decoder.send(*file.video.packets.front()));
  decoder.drain();
}

}  // namespace sayso::decode
