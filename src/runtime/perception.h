#pragma once

#include <list>
#include <mutex>

#include "models/model.h"
#include "models/tower.h"
#include "runtime/prompt_media.h"
#include "runtime/weights.h"

namespace sayso {

// A language model's vision and audio encoders (towers), and a cache of their embeddings. Thread
// safe. A tower runs on its caller's thread, so requests without media go on meanwhile.
class Perception {
 public:
  Perception(const Checkpoint& language_model, const EngineOptions& options);

  [[nodiscard]] const Towers& towers() const { return towers_; }
  [[nodiscard]] const std::string& fingerprint() const { return fingerprint_; }
  [[nodiscard]] Index page_tokens() const;  // see EngineInfo

  // Placeholder tokens for the media, enough to build and count prompts. Null without media.
  [[nodiscard]] std::shared_ptr<PromptMedia> lay_out(const Media& media, const Tokenizer& tokenizer,
                                                     const ModelShape& model) const;
  // Gives those tokens their embeddings. Call it before any plan that has them is run.
  void encode(const Media& media, PromptMedia* laid_out, const std::stop_token& stop);

 private:
  struct Encoded {
    std::shared_ptr<const Medium> medium;
    std::uint64_t first_content;
    std::vector<float> values;  // [row, width]

    [[nodiscard]] Index bytes() const;
  };

  [[nodiscard]] Tower& tower_for(const Medium& medium) const;
  std::shared_ptr<const Encoded> find(const Medium& medium);
  std::shared_ptr<const Encoded> encoded(const std::shared_ptr<const Medium>& medium,
                                         const std::stop_token& stop);

  std::unique_ptr<Weights> weights_;
  Towers towers_;
  std::string fingerprint_;

  std::timed_mutex running_;  // guards the towers and contents_
  std::uint64_t contents_ = 0;
  std::mutex mutex_;                                 // guards the next two
  std::list<std::shared_ptr<const Encoded>> cache_;  // most recently used first
  Index cached_bytes_ = 0;
};

}  // namespace sayso
