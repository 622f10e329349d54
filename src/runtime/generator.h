#pragma once

#include "runtime/runner.h"
#include "sayso/generation.h"
#include "text/chat_format.h"

namespace sayso {

// Generates text one token at a time. Each step is an ordinary plan that hits the prefix cache, so
// generation is batched with everything else.
class Generator {
 public:
  Generator(Runner& runner, const Tokenizer& tokenizer, const ChatFormat& format)
      : runner_(runner),
        tokenizer_(tokenizer),
        end_of_turn_(format.end_of_answer().segments().front().control) {}

  // `complete` may end the text before the model does.
  Generation run(std::vector<Token> tokens, const std::shared_ptr<const PromptMedia>& media,
                 const GenerationOptions& options, const std::stop_token& stop,
                 const std::function<bool(const std::string&)>& complete = {}) const;

 private:
  Runner& runner_;
  const Tokenizer& tokenizer_;
  Token end_of_turn_;
};

}  // namespace sayso
