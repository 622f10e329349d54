#include "media/evidence.h"

#include "base/fail.h"
#include "base/system.h"
#include "media/helper.h"
#include "text/unicode.h"

namespace sayso {
namespace {

constexpr std::size_t kCachedFiles = 128;

std::string plain_text(const Attachment& file) {
  std::string text = decode_text(file.bytes, "it");
  const auto is_binary = [](unsigned char c) {
    return c < 0x20 && c != '\n' && c != '\t' && c != '\f' && c != '\x1B';
  };
  if (std::ranges::any_of(text, is_binary))
    fail(ErrorCode::invalid, "it has control characters, so it is not text");
  return text;
}

}  // namespace

EvidenceReader::EvidenceReader(MediaOptions options)
    : options_(std::move(options)), free_decoders_(usable_cores()) {}

// Each decoder may take a gigabyte, so there is at most one for each core.
Json EvidenceReader::decode(const Attachment& file, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!decoder_ended_.wait(lock, stop, [&] { return free_decoders_ > 0; })) throw cancellation();
  --free_decoders_;
  lock.unlock();
  const std::shared_ptr<void> place(nullptr, [&](void* /*nothing*/) {
    const std::scoped_lock relock(mutex_);
    ++free_decoders_;
    decoder_ended_.notify_all();
  });
  return decode_in_helper(options_.decoder, file, options_.max_characters, options_.decode_timeout,
                          stop);
}

EvidenceReader::Evidence EvidenceReader::read(const Attachment& file, const std::stop_token& stop) {
  Evidence evidence{file.content_name(), ""};
  {
    const std::scoped_lock lock(mutex_);
    const auto known = std::ranges::find(cache_, evidence.content_name, &Evidence::content_name);
    if (known != cache_.end()) return *known;
  }
  if (file.kind == MediaKind::text) {
    evidence.text = plain_text(file);
  } else if (file.kind == MediaKind::audio) {
    evidence.text = options_.transcribe(file, stop);
    evidence.warning = "Only a transcript of its speech was read.";
  } else {
    const Json decoded = decode(file, stop);
    evidence.text = decoded.at("text");
    evidence.warning = decoded.at("warning");
  }
  if (count_characters(evidence.text) > options_.max_characters) {
    fail(ErrorCode::invalid, "its text has more than {} characters (--max-attachment-text)",
         options_.max_characters);
  }
  if (is_blank(evidence.text))
    fail(ErrorCode::invalid, "it has no {}", file.kind == MediaKind::audio ? "speech" : "text");
  // How an editor ends a file or composes an accent must not move the answer.
  evidence.text = to_nfc(evidence.text.substr(0, evidence.text.find_last_not_of(" \t\n") + 1));

  const std::scoped_lock lock(mutex_);
  if (cache_.size() == kCachedFiles) cache_.pop_front();
  cache_.emplace_back(evidence).cached = true;
  return evidence;
}

// Before any work is done on the others.
void EvidenceReader::check_readable(std::span<const Attachment> files) const {
  Index bytes = 0;
  for (const Attachment& file : files) {
    file.check_size(options_.max_attachment);
    bytes += std::ssize(file.bytes);
    if (file.kind == MediaKind::image || file.kind == MediaKind::video) {
      fail(ErrorCode::unavailable, "\"{}\": this model reads text only", file.name);
    }
    if (file.kind == MediaKind::audio && !options_.transcribe) {
      fail(ErrorCode::unavailable,
           "\"{}\": audio needs a transcription service (--transcription-url)", file.name);
    }
  }
  if (std::ssize(files) > Attachment::kMostInRequest || bytes > 2 * options_.max_attachment) {
    fail(ErrorCode::invalid,
         "a request may have {} attachments of {} bytes in all, and this has {} of {}",
         Attachment::kMostInRequest, 2 * options_.max_attachment, files.size(), bytes);
  }
}

Json EvidenceReader::add_to(std::string& state, std::span<const Attachment> files,
                            const std::stop_token& stop) {
  check_readable(files);
  Json described = Json::array();
  Index total = 0;
  for (const Attachment& file : files) {
    Evidence evidence;
    try {
      evidence = read(file, stop);
    } catch (const Error& error) {
      fail(error.code() == ErrorCode::malformed ? ErrorCode::invalid : error.code(), "\"{}\": {}",
           file.name, error.what());
    }
    const Index characters = count_characters(evidence.text);
    if ((total += characters) > 2 * options_.max_characters) {
      fail(ErrorCode::invalid,
           "the attachments have more than {} characters in all (twice --max-attachment-text)",
           2 * options_.max_characters);
    }
    // A file's lines are indented, so that none can pose as the start of another file.
    state = with_evidence(state,
                          fmt::format("Attached file {}{}:\n {}", to_text(file.name),
                                      evidence.warning.empty() ? "" : " (" + evidence.warning + ")",
                                      replace_all(evidence.text, "\n", "\n ")));
    described.push_back({{"name", file.name},
                         {"kind", file.kind_name()},
                         {"textCharacters", characters},
                         {"imageCount", 0},
                         {"sampled", false},
                         {"cacheHit", evidence.cached},
                         {"warning", evidence.warning.empty() ? Json() : Json(evidence.warning)}});
  }
  return described;
}

}  // namespace sayso
