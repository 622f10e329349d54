#include "decode/recordings/recording.h"

#include "base/fail.h"

namespace sayso::decode {
namespace {

void check_duration(const Container& file, const Extract& out) {
  if (file.duration > static_cast<double>(out.order.most_seconds) + 0.5) {
    fail(ErrorCode::invalid, "it lasts {:.0f} seconds, and `max_duration` is {}", file.duration,
         out.order.most_seconds);
  }
}

void read_video(std::string_view bytes, Extract& out) {
  const Container file(bytes, "mov,matroska,avi", "MP4, MOV, AVI, MKV or WebM video");
  if (file.video.packets.empty())
    fail(ErrorCode::invalid, "it has no pictures; give sound alone a name such as .m4a or .ogg");
  check_duration(file, out);
  read_frames(file, out);
  if (file.sound.packets.empty()) return;
  if (out.order.hears == 0) return out.pass_over("its soundtrack");
  out.add_heading("Soundtrack:");
  read_sound(file, out);
}

void read_audio(std::string_view bytes, Extract& out) {
  const Container file(bytes, "mp3,wav,ogg,flac,mov,matroska", "MP3, WAV, OGG, FLAC or M4A audio");
  if (file.sound.packets.empty()) fail(ErrorCode::invalid, "it has no sound");
  if (!file.video.packets.empty()) out.pass_over("its pictures");
  check_duration(file, out);
  read_sound(file, out);
}

}  // namespace

void decode(std::string_view format, std::string_view bytes, Extract& out) {
  if (format == "video") return read_video(bytes, out);
  if (format == "audio") return read_audio(bytes, out);
  read_still(Container(bytes, "bmp_pipe", "BMP image"), out);
}

}  // namespace sayso::decode
