#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "models/model.h"
#include "runtime/weights.h"
#include "text/encoder/encoder_tokenizer.h"

namespace sayso {

// A sentence encoder: texts in, mean hidden states out. Safe to share between threads.
//
// The model is small and its texts share no prefix, so each core (a "lane") runs whole forward
// passes alone, and no activation ever crosses to another core's cache. A GPU has one lane.
class Encoder {
 public:
  struct Embedding {
    std::vector<float> sum;  // of the hidden states
    Index tokens = 0;
    std::exception_ptr failure;  // if the text was refused
  };

  static constexpr Index kUsualWindow = 256;

  // A text of more than `window` tokens is read in equal parts.
  Encoder(const Checkpoint& checkpoint, const EngineOptions& options, Index window = kUsualWindow);

  [[nodiscard]] std::vector<Embedding> embed(std::span<const std::string> texts,
                                             const std::stop_token& stop = {});
  [[nodiscard]] Index count_tokens(std::string_view text) const;
  [[nodiscard]] std::vector<Token> tokenize(std::string_view text) const;  // no special tokens

  [[nodiscard]] const EngineInfo& info() const { return info_; }
  [[nodiscard]] Index width() const { return shape_.width; }

 private:
  struct Lane {
    std::unique_ptr<Backend> backend;
    std::unique_ptr<Model> model;
    Pass pass = {};
  };
  // A part of a text, and the sum of its hidden states.
  struct Window {
    std::span<const Token> tokens;
    std::vector<float> sum = {};
    std::exception_ptr failure = {};
  };

  [[nodiscard]] Index windows_for(Index tokens) const;
  void run(std::span<Window> windows);
  void run_on(Lane& lane, std::span<Window> windows) const;

  EncoderTokenizer tokenizer_;
  EngineInfo info_;
  Index most_tokens_;
  Index window_;
  int lanes_;
  Index pass_rows_;
  ModelShape shape_;
  Weights weights_;

  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<Lane> free_lanes_;
};

}  // namespace sayso
