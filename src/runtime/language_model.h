#pragma once

#include "runtime/perception.h"
#include "runtime/runner.h"
#include "runtime/token_limits.h"
#include "text/chat_format.h"

namespace sayso {

// A language model with its vision and audio encoders (towers): tokens and media in, logits or text
// out. It knows nothing of questions. Safe to share between threads.
class LanguageModel {
 public:
  // The tokenizer and the format must outlive it. `presets` are the fixed starts of prompts.
  LanguageModel(const Checkpoint& checkpoint, const EngineOptions& options,
                const Tokenizer& tokenizer, const ChatFormat& format,
                const std::vector<std::vector<Token>>& presets);

  // Placeholder tokens for the media, enough to build and count prompts. Null without media.
  [[nodiscard]] std::shared_ptr<PromptMedia> lay_out(const Media& media) const {
    return perception_.lay_out(media, tokenizer_, runner_.shape());
  }
  // Runs the towers. They are slow, so do it once the prompts are known to fit.
  void encode(const Media& media, PromptMedia* laid_out, const std::stop_token& stop) {
    perception_.encode(media, laid_out, stop);
  }

  // See Engine for these two.
  std::vector<std::vector<float>> read(std::span<const std::vector<Token>> prompts,
                                       const std::vector<Token>& candidates, Mode mode,
                                       const std::stop_token& stop);
  Generation chat(const std::vector<Message>& messages, const GenerationOptions& options,
                  const std::stop_token& stop);
  // `complete` may end the text before the model does.
  Generation generate(std::vector<Token> prompt, const Media& media,
                      const std::shared_ptr<PromptMedia>& laid_out,
                      const GenerationOptions& options, const std::stop_token& stop,
                      const std::function<bool(const std::string&)>& complete = {});

  [[nodiscard]] Runner& runner() { return runner_; }
  [[nodiscard]] const EngineInfo& info() const { return info_; }
  [[nodiscard]] const TokenLimits& limits() const { return limits_; }
  // Prompts somewhat past the context are counted too, since that is what a caller wants to learn.
  [[nodiscard]] TokenLimits dry_run_limits() const {
    return {4 * limits_.prompt, "what a dry run counts: four contexts", limits_.request};
  }

 private:
  const Tokenizer& tokenizer_;
  const ChatFormat& format_;
  Perception perception_;
  Runner runner_;
  EngineInfo info_;
  TokenLimits limits_;
};

}  // namespace sayso
