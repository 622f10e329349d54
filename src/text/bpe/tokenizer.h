#pragma once

#include <array>

#include "text/bpe/tokenizer_spec.h"

namespace sayso {

// Text with control tokens in it. Only markup that Sayso wrote can add one.
class Prompt {
 public:
  struct Segment {
    std::string text;
    Token control = kNoToken;  // follows the text
  };

  Prompt& text(std::string_view text);
  Prompt& control(Token token);
  Prompt& append(const Prompt& other);

  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] Index bytes() const;
  [[nodiscard]] std::string key() const;  // equal for equal prompts only

 private:
  std::vector<Segment> segments_ = std::vector<Segment>(1);
};

// Byte-level or SentencePiece BPE. Safe to share between threads.
class Tokenizer {
 public:
  // What comes before a text. SentencePiece marks some of these places with a space.
  enum class After { nothing, added_token, text };

  explicit Tokenizer(TokenizerSpec spec);

  // Control tokens spelled out in `text` stay text. Throws unless it is UTF-8.
  [[nodiscard]] std::vector<Token> encode(std::string_view text,
                                          After after = After::nothing) const;
  // It gives up, with only the first tokens, once it has more than `most`.
  [[nodiscard]] std::vector<Token> encode(const Prompt& prompt, After after = After::nothing,
                                          Index most = PTRDIFF_MAX) const;

  // Trusted text, in which control tokens' spellings become those tokens.
  [[nodiscard]] Prompt markup(std::string_view text) const;

  // The bytes that a token stands for, which need not be whole characters.
  [[nodiscard]] std::string decode(Token token) const;

  // No text has fewer tokens than its bytes divided by this.
  [[nodiscard]] Index longest_token() const { return longest_token_; }
  [[nodiscard]] const TokenizerSpec& spec() const { return spec_; }

 private:
  // Added tokens by their first byte, longest first.
  using AddedTokens = std::array<std::vector<Token>, 256>;

  // Where the first of these tokens occurs in `text`, and which. The end and kNoToken for none.
  [[nodiscard]] std::pair<std::size_t, Token> find_added(const AddedTokens& added,
                                                         std::string_view text) const;
  void encode_into(std::string_view text, After after, Index most, std::vector<Token>& out) const;
  [[nodiscard]] std::string normalise(std::string_view text, After after) const;
  void encode_word(std::string_view word, std::vector<Token>& out) const;

  TokenizerSpec spec_;
  std::array<Token, 256> byte_tokens_{};
  AddedTokens literals_;
  AddedTokens controls_;
  Index longest_token_ = 1;
};

}  // namespace sayso
