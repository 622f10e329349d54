#include <utf8proc.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/fail.h"
#include "text/base64.h"
#include "text/encoder/encoder_tokenizer.h"
#include "text/tokenizer_files.h"
#include "text/unicode.h"

namespace sayso {
namespace {
using namespace tokenizer_files;

// SentencePiece's precompiled_charsmap: its size, a double-array trie over bytes, and the
// zero-terminated replacements that the trie's leaves point to.
class CharacterMap {
 public:
  explicit CharacterMap(const std::string& base64) {
    const std::string bytes = from_base64(base64).value_or("");
    std::uint32_t size = 0;
    std::memcpy(&size, bytes.data(), std::min(bytes.size(), sizeof size));
    if (size < sizeof size || bytes.size() < sizeof size + size) {
      fail(ErrorCode::bad_model, "the tokenizer's character map is damaged");
    }
    units_.resize(size / sizeof size);
    std::memcpy(units_.data(), &bytes[sizeof size], units_.size() * sizeof size);
    texts_ = bytes.substr(sizeof size + size);
  }

  // As `tokenizers` applies it: to a short grapheme as a whole, and else to each character.
  [[nodiscard]] std::string apply(std::string_view text) const {
    constexpr std::size_t kLongestWhole = 5;
    std::string out;
    for (std::int32_t breaks = 0; !text.empty();) {
      std::string_view grapheme = pop_grapheme(text, breaks);
      if (const char* whole = grapheme.size() <= kLongestWhole ? find(grapheme) : nullptr) {
        out += whole;
        continue;
      }
      while (!grapheme.empty()) {
        const std::string_view character = first_character(grapheme);
        const char* replacement = find(character);
        out += replacement != nullptr ? replacement : character;
        grapheme.remove_prefix(character.size());
      }
    }
    return out;
  }

 private:
  static std::string_view pop_grapheme(std::string_view& text, std::int32_t& breaks) {
    const std::string_view whole = text;
    for (std::int32_t last = pop_code_point(text); !text.empty();) {
      std::string_view rest = text;
      const std::int32_t next = pop_code_point(rest);
      if (utf8proc_grapheme_break_stateful(last, next, &breaks)) break;
      text = rest;
      last = next;
    }
    return whole.substr(0, whole.size() - text.size());
  }

  // The replacement of the shortest entry that `key` starts with, or nullptr.
  [[nodiscard]] const char* find(std::string_view key) const {
    const auto unit = [&](std::size_t at) { return at < units_.size() ? units_[at] : ~0U; };
    const auto offset = [](std::uint32_t bits) { return bits >> 10 << ((bits & 0x200) >> 6); };
    std::size_t node = offset(unit(0));
    for (const unsigned char byte : key) {
      const std::uint32_t bits = unit(node ^= byte);
      if (byte == 0 || (bits & 0x800000FF) != byte) return nullptr;
      node ^= offset(bits);
      if ((bits & 0x100) == 0) continue;
      const std::size_t start = unit(node) & 0x7FFFFFFF;
      return start < texts_.size() ? &texts_[start] : nullptr;
    }
    return nullptr;
  }

  std::vector<std::uint32_t> units_;
  std::string texts_;
};

// Viterbi: each word, with U+2581 in front, is cut into the pieces whose scores have the best sum.
class Unigram final : public EncoderTokenizer::Model {
 public:
  Unigram(const Json& tokenizer, Vocabulary vocabulary)
      : vocabulary_(std::move(vocabulary)), map_(read_map(tokenizer.at("normalizer"))) {
    const Json& splitter = tokenizer.at("pre_tokenizer");
    const std::vector<const Json*> steps = steps_of(&splitter, "pretokenizers");
    if (steps.size() != 2 || steps[0]->at("type") != "WhitespaceSplit" ||
        steps[1]->at("type") != "Metaspace" || !flag(*steps[1], "add_prefix_space", true) ||
        steps[1]->value("prepend_scheme", "always") != "always") {
      unsupported("pre-tokenizer", splitter);
    }
    const Json& model = tokenizer.at("model");
    if (flag(model, "byte_fallback")) unsupported("byte_fallback", true);
    for (const Json& pair : model.at("vocab")) {
      scores_.push_back(pair.at(1));
      longest_piece_ = std::max(longest_piece_, text_of(pair.at(0)).size());
    }
    unknown_ = model.at("unk_id");
    if (unknown_ < 0 || unknown_ >= std::ssize(scores_)) unsupported("unk_id", model.at("unk_id"));
    unknown_score_ = std::ranges::min(scores_) - 10;
  }

  void encode(std::string_view text, std::vector<Token>& out) const override {
    const std::string normal = map_.apply(text);
    std::string word;
    const auto end_word = [&] {
      cut_word(word, out);
      word.clear();
    };
    for (std::string_view rest = normal; !rest.empty();) {
      const std::string_view character = first_character(rest);
      const bool space = is_space(pop_code_point(rest));
      if (space || character == kSpaceMark) end_word();
      if (space) continue;
      if (word.empty() && character != kSpaceMark) word = kSpaceMark;
      word += character;
    }
    end_word();
  }

 private:
  static CharacterMap read_map(const Json& normalizer) {
    if (normalizer.at("type") != "Precompiled") unsupported("normalizer", normalizer);
    return CharacterMap(text_of(normalizer.at("precompiled_charsmap")));
  }

  void cut_word(std::string_view word, std::vector<Token>& out) const {
    struct Best {
      double score = -INFINITY;
      std::size_t start = 0;  // of the last piece
      Token token = kNoToken;
    };
    std::vector<Best> best(word.size() + 1);  // by where the pieces end
    best[0].score = 0;
    const auto after = [&](std::size_t at) { return at + first_character(word.substr(at)).size(); };
    for (std::size_t start = 0; start < word.size(); start = after(start)) {
      for (std::size_t end = start; end < word.size() && end - start < longest_piece_;) {
        const bool single = end == start;
        end = after(end);
        const Token token = vocabulary_.find(word.substr(start, end - start));
        if (token == kNoToken && !single) continue;
        const double score =
            best[start].score + (token != kNoToken ? scores_[token] : unknown_score_);
        if (score > best[end].score || best[end].token == kNoToken) {
          best[end] = {score, start, token != kNoToken ? token : unknown_};
        }
      }
    }
    const Index first = std::ssize(out);
    for (std::size_t end = word.size(); end > 0; end = best[end].start) {
      const bool fused =
          std::ssize(out) > first && out.back() == unknown_ && best[end].token == unknown_;
      if (!fused) out.push_back(best[end].token);
    }
    std::reverse(out.begin() + first, out.end());
  }

  Vocabulary vocabulary_;
  CharacterMap map_;
  std::vector<double> scores_;
  std::size_t longest_piece_ = 1;  // in bytes
  Token unknown_;
  double unknown_score_;
};

}  // namespace

std::unique_ptr<EncoderTokenizer::Model> make_unigram(const Json& tokenizer,
                                                      Vocabulary vocabulary) {
  return std::make_unique<Unigram>(tokenizer, std::move(vocabulary));
}

}  // namespace sayso
