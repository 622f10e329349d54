#pragma once

#include "frontend/options.h"
#include "media/evidence.h"
#include "sayso/options.h"

namespace sayso {

std::filesystem::path folder_of_program();  // where the decoders are too

// The options that say how attachments are read.
class MediaSource {
 public:
  explicit MediaSource(MediaOptions defaults = {}) : media_(std::move(defaults)) {}
  // With the wider limits of one request from the user's own files.
  static MediaSource for_one_request();

  void declare(Options& options);
  [[nodiscard]] MediaOptions options() const;

  // For one request. Warnings are printed.
  [[nodiscard]] Evidence read(std::span<const Attachment> files, const EngineInfo& model) const;

 private:
  // A service that takes OpenAI's /v1/audio/transcriptions form.
  struct Transcriber {
    std::string operator()(std::string_view wav, const std::stop_token& stop) const;

    std::string url;
    std::string model;
    std::string api_key;
    double timeout = 120;
  };

  MediaOptions media_;
  Transcriber transcriber_;
};

}  // namespace sayso
