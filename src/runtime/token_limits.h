#pragma once

#include "runtime/prompt_media.h"

namespace sayso {

struct TokenLimits {
  Index prompt;
  std::string prompt_set_by;
  Index request;

  // Refuses text that cannot fit however it is tokenized, before that takes time.
  void check_bytes(Index bytes, const Tokenizer& tokenizer) const;  // of one prompt
  void check_total_bytes(Index bytes, const Tokenizer& tokenizer) const;
  // The tokens of a prompt or a part of one, with media marks expanded to placeholder tokens.
  [[nodiscard]] std::vector<Token> encode(const Prompt& text, const Tokenizer& tokenizer,
                                          const PromptMedia* media,
                                          Tokenizer::After after = Tokenizer::After::nothing) const;
};

}  // namespace sayso
