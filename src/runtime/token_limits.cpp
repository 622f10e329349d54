#include "runtime/token_limits.h"

#include "sayso/error.h"

namespace sayso {

void TokenLimits::check_bytes(Index bytes, const Tokenizer& tokenizer) const {
  const Index fewest = bytes / tokenizer.longest_token();
  if (fewest > prompt) throw TooManyTokens("the prompt", fewest, prompt, prompt_set_by, false);
}

void TokenLimits::check_total_bytes(Index bytes, const Tokenizer& tokenizer) const {
  const Index fewest = bytes / tokenizer.longest_token();
  if (fewest > request) {
    throw TooManyTokens("the request", fewest, request, "`max_request_tokens`", false);
  }
}

std::vector<Token> TokenLimits::encode(const Prompt& text, const Tokenizer& tokenizer,
                                       const PromptMedia* media, Tokenizer::After after) const {
  // Text that is only somewhat too long is counted to its end, which tells a caller how much to
  // cut.
  const Index most = 4 * prompt;
  std::vector<Token> tokens =
      media == nullptr ? tokenizer.encode(text, after, most)
                       : tokenizer.encode(media->expand(text, prompt, prompt_set_by), after, most);
  if (std::ssize(tokens) > most)
    throw TooManyTokens("the prompt", std::ssize(tokens), prompt, prompt_set_by, false);
  return tokens;
}

}  // namespace sayso
