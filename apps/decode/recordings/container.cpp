#include "decode/recordings/container.h"

#include <algorithm>
#include <atomic>
#include <limits>

#include "base/fail.h"

namespace sayso::decode {
namespace {

constexpr Index kMostPixels = Index{1} << 24;  // of a frame

[[noreturn]] void fail_cut_off() {
  fail(ErrorCode::invalid, "it is cut off");
}

// The Matroska and BMP readers make what they can of such a file, and say so only in their log.
std::atomic<bool> logged_cut_off = false;

void watch_log(void* /*source*/, int level, const char* format, va_list /*values*/) {
  const std::string_view message = format;
  if (level <= AV_LOG_ERROR && (message.starts_with("File ended prematurely") ||
                                message.starts_with("not enough data (%d < %u)")))
    logged_cut_off = true;
}

// A program that writes WAV to a pipe cannot know its length, and puts 0 or a huge one.
bool is_streamed_wav(std::string_view bytes) {
  return bytes.size() > 12 && bytes.substr(8, 4) == "WAVE" &&
         (static_cast<unsigned char>(bytes[7]) >= 0x7F ||
          bytes.substr(4, 4) == std::string(4, '\0'));
}

// Ogg states no length, but flags its last page.
bool is_unfinished_ogg(std::string_view bytes) {
  if (!bytes.starts_with("OggS")) return false;
  const std::string_view page = bytes.substr(bytes.rfind("OggS"));
  const auto byte = [&](std::size_t i) -> std::size_t {
    return i < page.size() ? static_cast<unsigned char>(page[i]) : 0;
  };
  std::size_t size = 27 + byte(26);
  for (std::size_t segment = 0; segment < byte(26); ++segment) size += byte(27 + segment);
  return (byte(5) & 4) == 0 || page.size() < size;
}

}  // namespace

void check(int status) {
  if (status >= 0) return;
  char reason[AV_ERROR_MAX_STRING_SIZE];
  fail(ErrorCode::invalid, "it is cut off, damaged or too large to decode ({})",
       av_make_error_string(reason, sizeof reason, status));
}

Container::Container(std::string_view bytes, const char* formats, std::string_view noun)
    : bytes_(bytes), input_(nullptr, [](AVIOContext* input) {
        av_free(input->buffer);
        avio_context_free(&input);
      }) {
  av_log_set_callback(watch_log);
  if (is_unfinished_ogg(bytes)) fail_cut_off();
  open(formats, noun);
  find_tracks();
  read_packets();
}

void Container::open(const char* formats, std::string_view noun) {
  const auto read = [](void* opaque, std::uint8_t* room, int size) {
    Container& self = *static_cast<Container*>(opaque);
    if (self.position_ >= std::ssize(self.bytes_)) return AVERROR_EOF;
    const std::size_t count = self.bytes_.copy(reinterpret_cast<char*>(room), size, self.position_);
    self.position_ += static_cast<Index>(count);
    return static_cast<int>(count);
  };
  const auto seek = [](void* opaque, std::int64_t offset, int whence) -> std::int64_t {
    Container& self = *static_cast<Container*>(opaque);
    if (whence == AVSEEK_SIZE) return std::ssize(self.bytes_);
    return whence == SEEK_SET && offset >= 0 ? self.position_ = offset : AVERROR(EINVAL);
  };
  constexpr int kBlock = 1 << 16;
  input_.reset(avio_alloc_context(static_cast<std::uint8_t*>(av_malloc(kBlock)), kBlock, 0, this,
                                  read, nullptr, seek));
  AVFormatContext* format = avformat_alloc_context();
  format->pb = input_.get();
  // With no playlist among the formats and no protocol, nothing can be opened but these bytes.
  format->format_whitelist = av_strdup(formats);
  format->protocol_whitelist = av_strdup("none");
  if (avformat_open_input(&format, "", nullptr, nullptr) < 0)
    fail(ErrorCode::invalid, "it is cut off, or is no {}", noun);
  format_.reset(format);
}

void Container::find_tracks() {
  std::vector<AVDictionary*> options(format_->nb_streams);
  for (std::size_t i = 0; i < options.size(); ++i) {
    const AVCodecParameters& stated = *format_->streams[i]->codecpar;
    if (Index{stated.width} * stated.height > kMostPixels) {
      fail(ErrorCode::invalid, "its frames have {} by {} pixels, and the limit is {} in all",
           stated.width, stated.height, kMostPixels);
    }
    av_dict_set_int(&options[i], "max_pixels", kMostPixels, 0);
  }
  const int status = avformat_find_stream_info(format_.get(), options.data());
  for (AVDictionary*& used : options) av_dict_free(&used);
  check(status);
  for (const auto& [type, track] :
       {std::pair(AVMEDIA_TYPE_VIDEO, &video), {AVMEDIA_TYPE_AUDIO, &sound}}) {
    const int best = av_find_best_stream(format_.get(), type, -1, -1, nullptr, 0);
    if (best >= 0 && (format_->streams[best]->disposition & AV_DISPOSITION_ATTACHED_PIC) == 0)
      track->stream = format_->streams[best];
  }
}

void Container::read_packets() {
  start = std::numeric_limits<double>::infinity();
  double end = -start;
  while (true) {
    Packet packet(av_packet_alloc());
    const int status = av_read_frame(format_.get(), packet.get());
    if (status == AVERROR_EOF) break;
    check(status);
    if ((packet->flags & AV_PKT_FLAG_CORRUPT) != 0 && !is_streamed_wav(bytes_)) fail_cut_off();
    const AVStream* stream = format_->streams[packet->stream_index];
    if (packet->pts == AV_NOPTS_VALUE)
      packet->pts = packet->dts == AV_NOPTS_VALUE ? 0 : packet->dts;
    if ((packet->flags & AV_PKT_FLAG_DISCARD) == 0) {  // by an edit list
      const double unit = av_q2d(stream->time_base);
      const double time = static_cast<double>(packet->pts) * unit;
      start = std::min(start, time);
      end = std::max(end, time + static_cast<double>(packet->duration) * unit);
    }
    if (stream == video.stream || stream == sound.stream)
      (stream == video.stream ? video : sound).packets.push_back(std::move(packet));
  }
  if (start > end || logged_cut_off) fail_cut_off();
  duration = end - start;
  // Most demuxers take the end of the bytes for the end of the file, whatever its header says.
  constexpr double kSlack = 0.25;  // seconds, for an encoder's padding
  const double stated = static_cast<double>(format_->duration) / AV_TIME_BASE;
  if (format_->duration_estimation_method == AVFMT_DURATION_FROM_STREAM &&
      std::max(end, duration) < stated - kSlack && !is_streamed_wav(bytes_)) {
    fail(ErrorCode::invalid, "it is cut off after {:.1f} of its {:.1f} seconds", duration, stated);
  }
}

Decoder::Decoder(const AVStream& stream, std::function<void(const AVFrame&)> take)
    : take_(std::move(take)) {
  const AVCodec* codec = avcodec_find_decoder(stream.codecpar->codec_id);
  if (codec == nullptr) {
    fail(ErrorCode::invalid, "FFmpeg has no decoder for its codec, {}",
         avcodec_get_name(stream.codecpar->codec_id));
  }
  codec_.reset(avcodec_alloc_context3(codec));
  check(avcodec_parameters_to_context(codec_.get(), stream.codecpar));
  codec_->pkt_timebase = stream.time_base;
  codec_->max_pixels = kMostPixels;
  codec_->thread_count = 4;  // each holds frames of its own, so not one for every core
  check(avcodec_open2(codec_.get(), codec, nullptr));
}

int Decoder::send(const AVPacket& packet, bool wanted) {
  codec_->skip_frame = wanted ? AVDISCARD_DEFAULT : AVDISCARD_NONREF;
  const int status = avcodec_send_packet(codec_.get(), &packet);
  if (status >= 0) receive();
  return status;
}

void Decoder::drain() {
  check(avcodec_send_packet(codec_.get(), nullptr));
  receive();
  avcodec_flush_buffers(codec_.get());
}

void Decoder::receive() {
  while (true) {
    const int status = avcodec_receive_frame(codec_.get(), frame_.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
    check(status);
    take_(*frame_);
  }
}

}  // namespace sayso::decode
