#pragma once

#include <condition_variable>
#include <filesystem>
#include <list>
#include <mutex>
#include <set>

#include "media/attachment.h"
#include "media/speech.h"
#include "sayso/media.h"
#include "sayso/options.h"

namespace sayso {

struct MediaOptions {
  Index max_attachment = 32 << 20;  // bytes. A request may have twice this
  Index max_image = 16 << 20;       // bytes
  Index max_characters = 32768;     // of one file's text. A request may have twice this
  Index max_images = 8;             // in a request, with scanned pages and frames
  Index max_frames = 4;             // of one video
  Index max_seconds = 600;          // of one video or audio file
  Index cache_bytes = 256 << 20;
  double decode_timeout = 20;      // seconds
  std::filesystem::path decoders;  // the folder of those programs
  Transcribe transcribe;           // for a model without audio input
};

// What a model can take besides text.
struct Senses {
  explicit Senses(const EngineInfo& model)
      : sees(model.sees),
        hears(model.hears),
        page_tokens(model.page_tokens),
        context(model.max_context) {}

  bool sees;
  bool hears;
  Index page_tokens;
  Index context;
};

// One file, decoded.
struct Contents {
  struct Piece {
    std::string text;
    std::shared_ptr<const Medium> medium = {};  // follows the text
    bool spare = false;  // a page with figures, which is shown if the request has room
  };

  [[nodiscard]] Index bytes() const;
  [[nodiscard]] Index characters() const;

  std::vector<Piece> pieces;
  std::set<std::string> unread;
  bool transcribed = false;
  bool cached = false;
};

// Decodes files, with an LRU cache. Safe to share between threads.
class ContentsReader {
 public:
  explicit ContentsReader(MediaOptions its_options);

  // Throws if the file is too large, or the model cannot take its kind. It does no work.
  void check(const Attachment& file, Senses senses) const;
  Contents read(const Attachment& file, Senses senses, const std::stop_token& stop);

  const MediaOptions options;

 private:
  struct Entry {
    std::string key;
    Contents contents;
    Index charge;
  };

  Contents decode(const Attachment& file, Senses senses, const std::stop_token& stop);
  Contents read_anew(const Attachment& file, Senses senses, const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any decoder_ended_;
  int free_decoders_;
  std::list<Entry> cache_;  // the last used first
  Index cached_bytes_ = 0;
};

}  // namespace sayso
