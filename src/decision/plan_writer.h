#pragma once

#include <map>

#include "decision/prompt_media.h"
#include "decision/readout.h"
#include "decision/wording.h"

namespace sayso {

struct TokenLimits {
  Index prompt;
  std::string prompt_set_by;
  Index request;

  // Refuses text that cannot fit however it is tokenized, before that takes time.
  void check_bytes(Index bytes, const Tokenizer& tokenizer) const;  // of one prompt
  void check_total_bytes(Index bytes, const Tokenizer& tokenizer) const;
  // The tokens of a prompt or a part of one, with the media, if any, in the places of their marks.
  [[nodiscard]] std::vector<Token> encode(const Prompt& text, const Tokenizer& tokenizer,
                                          const PromptMedia* media,
                                          Tokenizer::After after = Tokenizer::After::nothing) const;
};

// The head that most prompts have, tokenized once for all requests.
struct UsualHead {
  std::string key;
  std::vector<Token> tokens;
};

// A question with its options in one order, ready for any state.
struct Posed {
  wording::Frame frame;
  std::vector<std::vector<Token>> answers = {};  // by option
};

// Writes prompts about one state into a plan. What they repeat is tokenized once.
class PlanWriter {
 public:
  PlanWriter(Plan& plan, const Tokenizer& tokenizer, const UsualHead& usual_head,
             std::string_view state, const TokenLimits& limits)
      : plan_(plan),
        tokenizer_(tokenizer),
        usual_head_(usual_head),
        state_(state),
        limits_(limits) {}

  // Returns the node of the prompt's last token.
  Plan::NodeId write(const wording::Frame& frame);

  // Writes a prompt and its possible answers. For `absolute`, see Readout.
  Readout read(const wording::Frame& frame, std::span<const std::vector<Token>> answers,
               bool absolute);

  // These return the index of a sum of hidden states: the state's own, or the prompt's last.
  Index tap_state(const wording::Frame& frame, Index layers);
  Index tap_end(const wording::Frame& frame, Index layers);

  // The plan's tokens from the state on, which are those that another state could not reuse.
  [[nodiscard]] Index fresh_tokens() const { return plan_.tokens() - head_tokens_; }

 private:
  Plan::NodeId write_state(const wording::Frame& frame);
  void check_limits() const;

  Plan& plan_;
  const Tokenizer& tokenizer_;
  const UsualHead& usual_head_;
  std::string_view state_;
  const TokenLimits& limits_;
  std::map<std::string, std::vector<Token>> state_tokens_;  // by what follows the state
  std::map<std::string, Plan::NodeId> state_ends_;          // by all that surrounds it
  std::pair<Plan::NodeId, std::string> last_tail_;          // where it started, and its key
  Index written_ = 0;
  Index head_tokens_ = 0;
  Plan::NodeId last_end_ = Plan::kNone;
};

// The tokens of each answer, from the colon that ends the prompt's cue. If one answer starts
// another, all of them get the `terminator`. Returns nothing if two cannot be told apart even so.
std::vector<std::vector<Token>> encode_answers(const Tokenizer& tokenizer,
                                               std::span<const std::string> answers,
                                               const Prompt& terminator);

}  // namespace sayso
