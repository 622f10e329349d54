extern "C" {
#include <libavutil/opt.h>
#include <libswresample/swresample.h>
}

#include "base/fail.h"
#include "decode/recordings/recording.h"
#include "sayso/media.h"

namespace sayso::decode {

void read_sound(const Container& file, Extract& out) {
  const std::unique_ptr<SwrContext, Releaser<swr_free>> resampler(swr_alloc());
  av_opt_set_double(resampler.get(), "rematrix_maxval", 1, 0);  // channels are averaged, not added
  std::vector<float> samples;
  const auto resample = [&](const AVFrame* frame) {
    const Frame mono(av_frame_alloc());
    mono->format = AV_SAMPLE_FMT_FLT;
    mono->sample_rate = Medium::kSampleRate;
    av_channel_layout_default(&mono->ch_layout, 1);
    check(swr_convert_frame(resampler.get(), mono.get(), frame));
    const auto* first = reinterpret_cast<const float*>(mono->data[0]);
    samples.insert(samples.end(), first, first + mono->nb_samples);
    if (std::ssize(samples) > (out.order.most_seconds + 1) * Medium::kSampleRate)
      fail(ErrorCode::invalid, "its sound outlasts its timestamps and `max_duration`");
  };
  Decoder decoder(*file.sound.stream, [&](const AVFrame& frame) {
    const Frame laid_out(av_frame_clone(&frame));
    if (frame.ch_layout.order == AV_CHANNEL_ORDER_UNSPEC)  // as in a plain WAV
      av_channel_layout_default(&laid_out->ch_layout, frame.ch_layout.nb_channels);
    resample(laid_out.get());
  });
  for (const Packet& packet : file.sound.packets) {
    const int status = decoder.send(*packet);
    // MP3 has no container, so tags and padding come as packets too.
    if (file.sound.stream->codecpar->codec_id != AV_CODEC_ID_MP3) check(status);
    if (status < 0) out.pass_over("bytes that are not sound");
  }
  decoder.drain();
  if (swr_is_initialized(resampler.get()) == 0) fail(ErrorCode::invalid, "it has no sound");
  resample(nullptr);
  out.add_sound(samples);
}

}  // namespace sayso::decode
