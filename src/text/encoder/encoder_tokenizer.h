#pragma once

#include <filesystem>
#include <memory>

#include "base/json.h"
#include "text/vocabulary.h"

namespace sayso {

// A sentence encoder's tokenizer: WordPiece or Unigram. Safe to share between threads.
class EncoderTokenizer {
 public:
  // The tokenizer model, as `tokenizers` calls it: valid UTF-8 to tokens.
  struct Model {
    virtual ~Model() = default;
    virtual void encode(std::string_view text, std::vector<Token>& out) const = 0;
  };

  // From the contents of tokenizer.json.
  explicit EncoderTokenizer(const Json& tokenizer);

  // Adds no special tokens, and those spelled out in `text` stay text. Throws unless it is UTF-8.
  [[nodiscard]] std::vector<Token> encode(std::string_view text) const;

  [[nodiscard]] Token opening() const { return opening_; }
  [[nodiscard]] Token closing() const { return closing_; }
  [[nodiscard]] Index size() const { return size_; }

 private:
  void read(const Json& tokenizer);

  std::unique_ptr<Model> model_;
  Token opening_ = kNoToken;
  Token closing_ = kNoToken;
  Index size_ = 0;
};

// These take the whole of tokenizer.json, and throw if it asks for a step that they lack.
std::unique_ptr<EncoderTokenizer::Model> make_wordpiece(const Json& tokenizer,
                                                        Vocabulary vocabulary);
std::unique_ptr<EncoderTokenizer::Model> make_unigram(const Json& tokenizer, Vocabulary vocabulary);

}  // namespace sayso
