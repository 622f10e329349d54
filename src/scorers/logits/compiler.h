#pragma once

#include "scorers/logits/compiled.h"
#include "scorers/logits/focus.h"
#include "scorers/prompt/plan_writer.h"

namespace sayso {

// Turns requests into plans for one model, by its recipe. Safe to share between threads.
class Compiler {
 public:
  // What one compilation draws on, besides the request.
  struct Inputs {
    const State& state;
    const TokenLimits& limits;
    const PriorCache& priors;  // those that it has are not read again
    std::shared_ptr<const PromptMedia> media = {};
    Shortlister* shortlister = nullptr;
    std::stop_token stop = {};
  };

  // The tokenizer, the recipe and the format must outlive it.
  Compiler(const Tokenizer& tokenizer, const Recipe& recipe, const ChatFormat& chat,
           const Settings& defaults);

  // Questions [first, end) of the request.
  [[nodiscard]] CompiledQuestions compile(const Request& request, Index first, Index end,
                                          const Inputs& inputs) const;

  // The prompt after which the model writes all of the answers as JSON, up to kJsonStart.
  [[nodiscard]] std::vector<Token> json_prompt(
      const Request& request, const TokenLimits& limits,
      const std::shared_ptr<const PromptMedia>& media) const;

  // How one decision would be read on the request's whole state, for a profile to keep.
  [[nodiscard]] std::pair<Method, std::vector<Posed>> pose_alone(const Request& request,
                                                                 const Decision& decision) const;
  // A prompt that serves all questions alike, and shares its start with most of theirs.
  [[nodiscard]] Posed pose_gist(const Request& request) const;

  [[nodiscard]] PlanWriter writer(Plan& plan, std::string_view state,
                                  const TokenLimits& limits) const {
    return {plan, tokenizer_, usual_head_, state, limits};
  }

  // The fixed starts of prompts: the model's usual one in full, then the first token of the other
  // style's. They depend on no setting but the recipe and the chat format.
  [[nodiscard]] std::vector<std::vector<Token>> presets() const;

  // By default the examples may take a quarter of it. Call this before compiling.
  void set_model_context(Index tokens);

  [[nodiscard]] std::span<const std::string> codes() const { return codes_; }
  // The question's own, then the request's, then the engine's.
  [[nodiscard]] Settings settings_of(const Request& request, const Question& question) const;

 private:
  [[nodiscard]] UsualHead head_in(const ChatFormat& format) const;
  [[nodiscard]] const ChatFormat& format_for(Style style) const;
  [[nodiscard]] Method method_for(const Question& question, const Request& request,
                                  std::string_view state, const Settings& settings) const;
  [[nodiscard]] Frame json_frame(const Request& request, std::string_view state) const;
  [[nodiscard]] std::vector<Posed> pose(const Request& request, const CompiledQuestions::Item& item,
                                        const Frame& json_frame) const;

  const Tokenizer& tokenizer_;
  const Recipe& recipe_;
  const ChatFormat& chat_;
  ChatFormat plain_;
  Style model_style_;
  bool room_for_examples_ = true;
  Settings defaults_;
  std::vector<std::string> codes_;
  UsualHead usual_head_;
};

}  // namespace sayso
