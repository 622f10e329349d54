#include "media/contents.h"

#include <algorithm>

#include "base/fail.h"
#include "base/system.h"
#include "media/helper.h"
#include "text/unicode.h"

namespace sayso {
namespace {

constexpr Index kLeastCharge = 256 << 10;  // bounds the number of entries, and so a search

Contents plain_text(const Attachment& file) {
  std::string text = decode_text(file.bytes, "it");
  const auto is_binary = [](unsigned char c) {
    return c < 0x20 && c != '\n' && c != '\t' && c != '\f' && c != '\x1B';
  };
  if (std::ranges::any_of(text, is_binary))
    fail(ErrorCode::invalid, "it has control characters, so it is not text");
  Contents contents;
  contents.pieces.push_back({std::move(text)});
  return contents;
}

}  // namespace

Index Contents::bytes() const {
  Index total = 0;
  for (const Piece& piece : pieces) {
    total += std::ssize(piece.text) + (piece.medium ? piece.medium->bytes() : 0);
  }
  return total;
}

Index Contents::characters() const {
  Index total = 0;
  for (const Piece& piece : pieces) total += piece.medium ? 0 : count_characters(piece.text);
  return total;
}

ContentsReader::ContentsReader(MediaOptions its_options)
    : options(std::move(its_options)), free_decoders_(usable_cores()) {}

void ContentsReader::check(const Attachment& file, Senses senses) const {
  file.check_size(options.max_attachment);
  if (file.kind == MediaKind::image && std::ssize(file.bytes) > options.max_image) {
    fail(ErrorCode::invalid, "\"{:.255}\" has {} bytes, and `max_image_size` is {}", file.name,
         file.bytes.size(), options.max_image);
  }
  if ((file.kind == MediaKind::image || file.kind == MediaKind::video) && !senses.sees) {
    fail(ErrorCode::unavailable, "\"{:.255}\": this model {}; {}", file.name,
         senses.hears ? "cannot see" : "reads text only", spell_options(kToSee));
  }
  if (file.kind == MediaKind::audio && !senses.hears && !options.transcribe) {
    fail(ErrorCode::unavailable,
         "\"{}\": audio needs a model that hears, or a transcription service (`transcription_url`)",
         file.name);
  }
}

// Each decoder may take a gigabyte, so there is at most one for each core.
Contents ContentsReader::decode(const Attachment& file, Senses senses,
                                const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!decoder_ended_.wait(lock, stop, [&] { return free_decoders_ > 0; })) throw cancellation();
  --free_decoders_;
  lock.unlock();
  const std::shared_ptr<void> place(nullptr, [&](void* /*nothing*/) {
    const std::scoped_lock relock(mutex_);
    ++free_decoders_;
    decoder_ended_.notify_all();
  });
  const DecodeOrder order{options.max_characters, senses.sees ? options.max_images : 0,
                          std::min(options.max_frames, options.max_images), options.max_seconds,
                          senses.hears ? 1 : 0};
  return decode_in_helper(options.decoders, file, order, options.decode_timeout, stop);
}

Contents ContentsReader::read_anew(const Attachment& file, Senses senses,
                                   const std::stop_token& stop) {
  Contents contents = file.kind == MediaKind::text ? plain_text(file) : decode(file, senses, stop);
  contents.transcribed = file.kind == MediaKind::audio && !senses.hears;
  if (contents.transcribed)
    contents.pieces = {
        {transcript_of(contents.pieces.at(0).medium->samples, options.transcribe, stop)}};
  if (contents.characters() > options.max_characters) {
    fail(ErrorCode::invalid, "its text has more than {} characters (`max_attachment_text`)",
         options.max_characters);
  }
  std::erase_if(contents.pieces,
                [](const Contents::Piece& piece) { return !piece.medium && is_blank(piece.text); });
  if (contents.pieces.empty())
    fail(ErrorCode::invalid, "it has no {}", contents.transcribed ? "speech" : "text");
  // How an editor ends a file or composes an accent must not move the answer.
  for (auto& [text, medium, spare] : contents.pieces) {
    if (!medium) text = to_nfc(text.substr(0, text.find_last_not_of(" \t\n") + 1));
  }
  return contents;
}

Contents ContentsReader::read(const Attachment& file, Senses senses, const std::stop_token& stop) {
  // A reloaded model may gain or lose image or audio input, so those are part of the key.
  const std::string key = std::format("{} {} {}", file.content_name(), senses.sees, senses.hears);
  std::unique_lock lock(mutex_);
  if (const auto known = std::ranges::find(cache_, key, &Entry::key); known != cache_.end()) {
    cache_.splice(cache_.begin(), cache_, known);
    return known->contents;
  }
  lock.unlock();
  Contents contents = read_anew(file, senses, stop);
  const Index charge = std::max(contents.bytes(), kLeastCharge);
  if (charge > options.cache_bytes) return contents;
  lock.lock();
  cache_.push_front({key, contents, charge});
  cache_.front().contents.cached = true;
  for (cached_bytes_ += charge; cached_bytes_ > options.cache_bytes; cache_.pop_back())
    cached_bytes_ -= cache_.back().charge;
  return contents;
}

}  // namespace sayso
