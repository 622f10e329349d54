#pragma once

#include "decision/canvas.h"
#include "decision/compiler.h"
#include "engine/generator.h"
#include "engine/perception.h"
#include "learn/feature_reader.h"

namespace sayso {

// A language model with its tokenizer and prompts: questions in, answers out. Requests must have
// been validated. See Engine for what each call means.
class LanguageModel {
 public:
  LanguageModel(const Checkpoint& checkpoint, const EngineOptions& options);

  // If `priors_pending` is given, it learns whether this request is reading priors that others
  // with its questions could reuse once it is done.
  std::future<Reply> start(Request request, const std::stop_token& stop,
                           bool* priors_pending = nullptr);
  [[nodiscard]] Reply dry_run(const Request& request) const;

  std::future<FeatureValues> start(std::span<const Feature* const> features, std::string_view state,
                                   const std::stop_token& stop, Mode mode);
  [[nodiscard]] FeatureValues dry_run(std::span<const Feature* const> features,
                                      std::string_view state) const;
  [[nodiscard]] double cost(std::span<const Feature* const> features, std::string_view state) const;

  std::vector<std::vector<float>> read(std::span<const std::vector<Token>> prompts,
                                       const std::vector<Token>& candidates, Mode mode,
                                       const std::stop_token& stop);
  std::vector<std::vector<float>> read_canvas(std::span<const Token> prompt,
                                              std::span<const Token> canvas,
                                              const std::vector<Token>& candidates);
  Generation chat(const std::vector<Message>& messages, const GenerationOptions& options,
                  const std::stop_token& stop);
  WrittenAnswers write_answers(const Request& request, const std::stop_token& stop);

  [[nodiscard]] const Compiler& compiler() const { return compiler_; }
  [[nodiscard]] const Runner& runner() const { return runner_; }
  [[nodiscard]] const EngineInfo& info() const { return info_; }

 private:
  // Questions on their way through the model.
  struct Flight {
    CompiledQuestions compiled;
    std::future<Scheduler::Result> on_state = {};
    std::future<Scheduler::Result> on_empty_state = {};
  };

  [[nodiscard]] bool is_diffusion() const { return runner_.shape().canvas > 0; }
  [[nodiscard]] CanvasRead lay_out(const Request& request, const TokenLimits& limits,
                                   const std::shared_ptr<PromptMedia>& media) const;
  std::future<Reply> start_on_canvas(Request request, const std::stop_token& stop);
  Flight launch(const Request& request, Index first, Index end,
                const std::shared_ptr<PromptMedia>& media, const std::stop_token& stop);
  void land(const Request& request, Flight flight, Reply& reply);
  [[nodiscard]] TokenLimits dry_run_limits() const;
  [[nodiscard]] std::shared_ptr<PromptMedia> media_of(const Request& request) const {
    check_media_are_placed(request);
    return perception_.lay_out(request.media, tokenizer_, runner_.shape());
  }
  // Towers are slow, so a prompt that is too long is refused before they run.
  Generation generate(std::vector<Token> prompt, const Media& media,
                      const std::shared_ptr<PromptMedia>& laid_out,
                      const GenerationOptions& options, const std::stop_token& stop,
                      const std::function<bool(const std::string&)>& complete = {});

  Tokenizer tokenizer_;
  Compiler compiler_;
  std::vector<std::vector<Token>> presets_;
  Perception perception_;
  Runner runner_;
  EngineInfo info_;
  TokenLimits limits_;
  Index max_canvas_;
  PriorCache priors_;
};

}  // namespace sayso
