#include <utf8proc.h>

#include <algorithm>
#include <cctype>

#include "text/encoder/encoder_tokenizer.h"
#include "text/tokenizer_files.h"
#include "text/unicode.h"

namespace sayso {
namespace {
using namespace tokenizer_files;

bool is_ideograph(std::int32_t code) {
  constexpr std::pair<std::int32_t, std::int32_t> kBlocks[] = {
      {0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},  {0x20000, 0x2A6DF},
      {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF}, {0x2F800, 0x2FA1F}};
  return std::ranges::any_of(
      kBlocks, [&](const auto& block) { return code >= block.first && code <= block.second; });
}

bool is_punctuation(std::int32_t code) {
  if (code < 0x80) return std::ispunct(code) != 0;
  const utf8proc_category_t category = utf8proc_category(code);
  return category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO;
}

bool is_invisible(std::int32_t code) {
  if (code == '\t' || code == '\n' || code == '\r') return false;
  return code == 0xFFFD || utf8proc_category(code) >= UTF8PROC_CATEGORY_CC;
}

// BERT's: words and single marks of punctuation, each cut greedily into the longest known pieces.
class WordPiece final : public EncoderTokenizer::Model {
 public:
  WordPiece(const Json& tokenizer, Vocabulary vocabulary) : vocabulary_(std::move(vocabulary)) {
    const Json& normalizer = tokenizer.at("normalizer");
    const Json& splitter = tokenizer.at("pre_tokenizer");
    if (normalizer.at("type") != "BertNormalizer" || !flag(normalizer, "clean_text")) {
      unsupported("normalizer", normalizer);
    }
    if (splitter.at("type") != "BertPreTokenizer") unsupported("pre-tokenizer", splitter);
    lowers_ = flag(normalizer, "lowercase");
    strips_accents_ = flag(normalizer, "strip_accents", lowers_);
    parts_ideographs_ = flag(normalizer, "handle_chinese_chars");

    const Json& model = tokenizer.at("model");
    continuation_ = model.at("continuing_subword_prefix");
    longest_word_ = model.at("max_input_chars_per_word");
    unknown_ = named_token(vocabulary_, &model.at("unk_token"));
    if (unknown_ == kNoToken) unsupported("unknown token", model.at("unk_token"));
  }

  void encode(std::string_view text, std::vector<Token>& out) const override {
    std::string word;
    Index characters = 0;
    const auto end_word = [&] {
      const std::size_t first = out.size();
      if (characters > longest_word_ || !cut_word(word, out)) {
        out.resize(first);
        out.push_back(unknown_);
      }
      word.clear();
      characters = 0;
    };
    const bool ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
    const std::string decomposed = strips_accents_ && !ascii ? to_nfd(text) : "";
    for (std::string_view rest = decomposed.empty() ? text : decomposed; !rest.empty();) {
      const std::int32_t code = pop_code_point(rest);
      if (is_invisible(code)) continue;
      if (strips_accents_ && utf8proc_category(code) == UTF8PROC_CATEGORY_MN) continue;
      const bool alone = is_punctuation(code) || (parts_ideographs_ && is_ideograph(code));
      if (alone || is_space(code)) end_word();
      if (is_space(code)) continue;
      append_code_point(word, lowers_ ? utf8proc_tolower(code) : code);
      ++characters;
      if (alone) end_word();
    }
    end_word();
  }

 private:
  // Returns whether the whole word has pieces. Part of a character is never one.
  bool cut_word(std::string_view word, std::vector<Token>& out) const {
    for (std::string piece; !word.empty(); piece = continuation_) {
      const std::size_t marked = piece.size();
      piece += word;
      while (piece.size() > marked && vocabulary_.find(piece) == kNoToken) piece.pop_back();
      if (piece.size() == marked) return false;
      out.push_back(vocabulary_.find(piece));
      word.remove_prefix(piece.size() - marked);
    }
    return true;
  }

  Vocabulary vocabulary_;
  bool lowers_;
  bool strips_accents_;
  bool parts_ideographs_;
  std::string continuation_;
  Index longest_word_;  // in characters
  Token unknown_;
};

}  // namespace

std::unique_ptr<EncoderTokenizer::Model> make_wordpiece(const Json& tokenizer,
                                                        Vocabulary vocabulary) {
  return std::make_unique<WordPiece>(tokenizer, std::move(vocabulary));
}

}  // namespace sayso
