#pragma once

#include "decision/compiled.h"
#include "decision/plan_writer.h"

namespace sayso {

// Turns requests into plans for one model. Safe to share between threads.
class Compiler {
 public:
  Compiler(const Tokenizer& tokenizer, std::string_view chat_format, const Settings& defaults);

  // Questions [first, end) of the request. Priors that `priors` has are not read again.
  [[nodiscard]] CompiledQuestions compile(const Request& request, Index first, Index end,
                                          const TokenLimits& limits, const PriorCache& priors,
                                          const std::shared_ptr<const PromptMedia>& media) const;

  // The prompt after which the model writes all of the answers as JSON, up to wording::kJsonStart.
  [[nodiscard]] std::vector<Token> json_prompt(
      const Request& request, const TokenLimits& limits,
      const std::shared_ptr<const PromptMedia>& media) const;

  // How one decision would be read on the request's state, for a profile to keep.
  [[nodiscard]] std::pair<Method, std::vector<Posed>> pose_alone(const Request& request,
                                                                 const Decision& decision) const;
  // A prompt that serves all questions alike, and shares its start with most of theirs.
  [[nodiscard]] Posed pose_gist(const Request& request) const;

  [[nodiscard]] PlanWriter writer(Plan& plan, std::string_view state,
                                  const TokenLimits& limits) const {
    return {plan, tokenizer_, usual_head_, state, limits};
  }

  // The fixed starts of prompts: the model's usual one in full, then the first token of the other
  // style's. They depend on no setting but the chat format.
  [[nodiscard]] std::vector<std::vector<Token>> presets() const;

  // By default the examples may take a quarter of it. Call this before compiling.
  void set_model_context(Index tokens);

  // Starts the model's turns with an empty thought, whatever its template does.
  void never_think() { chat_.no_thinking = chat_.empty_thought; }

  [[nodiscard]] std::span<const std::string> codes() const { return codes_; }
  [[nodiscard]] const Settings& defaults() const { return defaults_; }
  [[nodiscard]] const ChatFormat& chat_format() const { return chat_; }

 private:
  [[nodiscard]] UsualHead head_in(const ChatFormat& format) const;
  [[nodiscard]] const ChatFormat& format_for(Style style) const;
  [[nodiscard]] Method method_for(const Question& question, const Request& request,
                                  const Settings& settings) const;
  [[nodiscard]] wording::Frame json_frame(const Request& request) const;

  [[nodiscard]] std::vector<Posed> pose(const Request& request, const Decision& decision,
                                        const Method& method,
                                        const wording::Frame& shared_json_frame) const;

  const Tokenizer& tokenizer_;
  ChatFormat chat_;
  ChatFormat plain_;
  Style model_style_;
  bool room_for_examples_ = true;
  Settings defaults_;
  std::vector<std::string> codes_;
  UsualHead usual_head_;
};

}  // namespace sayso
