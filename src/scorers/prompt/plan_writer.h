#pragma once

#include <map>

#include "runtime/token_limits.h"
#include "scorers/prompt/readout.h"
#include "scorers/prompt/wording.h"

namespace sayso {

// The head that most prompts have, tokenized once for all requests.
struct UsualHead {
  std::string key;
  std::vector<Token> tokens;
};

// A question with its options in one order, ready for any state.
struct Posed {
  Frame frame;
  std::vector<std::vector<Token>> answers = {};  // by option
  bool forks = false;                            // see Readout, for this and the next
  std::int32_t exit_layer = kAllLayers;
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

  // For the prompts from here on. The text must last until they are written.
  void set_state(std::string_view state);

  // Returns the node of the prompt's last token.
  Plan::NodeId write(const Frame& frame);

  // Writes a prompt and its possible answers. For `absolute`, see Readout.
  Readout read(const Posed& posed, bool absolute);

  // These return the index of a sum of hidden states: the state's own, or the prompt's last.
  Index tap_state(const Frame& frame, Index layers);
  Index tap_end(const Frame& frame, Index layers);

  // The plan's tokens from the state on, which are those that another state could not reuse.
  [[nodiscard]] Index fresh_tokens() const { return plan_.tokens() - head_tokens_; }

 private:
  struct Ends {
    Plan::NodeId head;
    Plan::NodeId state;
  };

  // These two leave it to their callers to say how many layers the state and the tail need.
  Ends write_state(const Frame& frame);
  Plan::NodeId write_tail(Plan::NodeId state_end, const Prompt& tail);
  void check_limits() const;

  Plan& plan_;
  const Tokenizer& tokenizer_;
  const UsualHead& usual_head_;
  std::string_view state_;
  const TokenLimits& limits_;
  std::map<std::string, std::vector<Token>> state_tokens_;  // by what follows the state
  std::map<std::string, Ends> state_ends_;                  // by all that surrounds it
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
