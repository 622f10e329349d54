#include "text/bpe/tokenizer.h"

#include <algorithm>

#include "base/fail.h"
#include "text/unicode.h"

namespace sayso {

Prompt& Prompt::text(std::string_view text) {
  segments_.back().text += text;
  return *this;
}

Prompt& Prompt::control(Token token) {
  segments_.back().control = token;
  segments_.emplace_back();
  return *this;
}

Prompt& Prompt::append(const Prompt& other) {
  for (const Segment& segment : other.segments_) {
    text(segment.text);
    if (segment.control != kNoToken) control(segment.control);
  }
  return *this;
}

Index Prompt::bytes() const {
  Index total = 0;
  for (const Segment& segment : segments_) total += std::ssize(segment.text);
  return total;
}

std::string Prompt::key() const {
  std::string key;
  for (const Segment& segment : segments_) {
    key += std::format("{} {} {}", segment.control, segment.text.size(), segment.text);
  }
  return key;
}

Tokenizer::Tokenizer(TokenizerSpec spec) : spec_(std::move(spec)) {
  const Vocabulary& vocabulary = spec_.vocabulary;
  for (int byte = 0; byte < 256; ++byte) {
    byte_tokens_[byte] =
        vocabulary.find(spec_.byte_level ? byte_spelling(byte) : std::format("<0x{:02X}>", byte));
  }
  std::vector<Token> added;
  for (Token token = 0; token < vocabulary.size(); ++token) {
    const auto& [text, kind] = vocabulary[token];
    longest_token_ = std::max(longest_token_, std::ssize(text));
    if (kind >= PieceKind::literal && !text.empty() && is_utf8(text)) added.push_back(token);
  }
  std::stable_sort(added.begin(), added.end(), [&](Token a, Token b) {
    return vocabulary[a].text.size() > vocabulary[b].text.size();
  });
  for (const Token token : added) {
    const auto& [text, kind] = vocabulary[token];
    (kind == PieceKind::literal ? literals_ : controls_)[static_cast<unsigned char>(text[0])]
        .push_back(token);
  }
}

std::pair<std::size_t, Token> Tokenizer::find_added(const AddedTokens& added,
                                                    std::string_view text) const {
  for (std::size_t at = 0; at < text.size(); ++at) {
    for (const Token token : added[static_cast<unsigned char>(text[at])]) {
      if (text.substr(at).starts_with(spec_.vocabulary[token].text)) return {at, token};
    }
  }
  return {text.size(), kNoToken};
}

Prompt Tokenizer::markup(std::string_view text) const {
  Prompt prompt;
  while (true) {
    const auto [at, token] = find_added(controls_, text);
    prompt.text(text.substr(0, at));
    if (token == kNoToken) return prompt;
    prompt.control(token);
    text.remove_prefix(at + spec_.vocabulary[token].text.size());
  }
}

std::string Tokenizer::decode(Token token) const {
  if (token < 0) return "\u25A1";                   // an image or audio placeholder
  if (token >= spec_.vocabulary.size()) return "";  // the model's vocabulary may be padded
  const auto& [text, kind] = spec_.vocabulary[token];
  if (kind != PieceKind::ordinary) return text;
  if (spec_.byte_level) return spelled_bytes(text);
  const auto byte = std::find(byte_tokens_.begin(), byte_tokens_.end(), token);
  if (byte != byte_tokens_.end()) return {static_cast<char>(byte - byte_tokens_.begin())};
  return replace_all(text, kSpaceMark, " ");
}

std::vector<Token> Tokenizer::encode(std::string_view text, After after) const {
  std::vector<Token> tokens;
  encode_into(text, after, PTRDIFF_MAX, tokens);
  return tokens;
}

std::vector<Token> Tokenizer::encode(const Prompt& prompt, After after, Index most) const {
  std::vector<Token> tokens;
  for (const Prompt::Segment& segment : prompt.segments()) {
    encode_into(segment.text, after, most, tokens);
    if (segment.control != kNoToken) tokens.push_back(segment.control);
    after = After::added_token;
  }
  return tokens;
}

void Tokenizer::encode_into(std::string_view text, After after, Index most,
                            std::vector<Token>& out) const {
  if (!is_utf8(text)) fail(ErrorCode::invalid, "the text is not valid UTF-8");
  while (!text.empty() && std::ssize(out) <= most) {
    const auto [at, literal] = find_added(literals_, text);
    if (at > 0) {
      const std::string normal = normalise(text.substr(0, at), after);
      std::vector<std::string_view> words = {normal};
      for (const Splitter& splitter : spec_.splitters) words = splitter.split(words);
      for (const std::string_view word : words) {
        encode_word(word, out);
        if (std::ssize(out) > most) return;
      }
    }
    if (literal == kNoToken) return;
    out.push_back(literal);
    text.remove_prefix(at + spec_.vocabulary[literal].text.size());
    after = After::added_token;
  }
}

std::string Tokenizer::normalise(std::string_view text, After after) const {
  using Prefix = TokenizerSpec::Prefix;
  std::string normal = spec_.nfc ? to_nfc(text) : std::string(text);
  if (spec_.byte_level) return normal;
  normal = replace_all(normal, " ", kSpaceMark);
  const bool placed = spec_.prefix == Prefix::first_if_missing
                          ? after == After::nothing
                          : spec_.prefix != Prefix::never && after != After::text;
  if (placed && (spec_.prefix == Prefix::each || !normal.starts_with(kSpaceMark))) {
    normal.insert(0, kSpaceMark);
  }
  return normal;
}

void Tokenizer::encode_word(std::string_view word, std::vector<Token>& out) const {
  if (spec_.whole_words_first && std::ssize(word) <= longest_token_) {
    std::string spelling(spec_.byte_level ? "" : word);
    if (spec_.byte_level) {
      for (const char byte : word) spelling += byte_spelling(byte);
    }
    if (const Token whole = spec_.vocabulary.find(spelling); whole != kNoToken) {
      out.push_back(whole);
      return;
    }
  }
  const Index first = std::ssize(out);
  const auto token_of_byte = [&](unsigned char byte) { return byte_tokens_[byte]; };
  while (!word.empty()) {
    const std::string_view symbol = spec_.byte_level ? word.substr(0, 1) : first_character(word);
    word.remove_prefix(symbol.size());
    if (const Token token = spec_.byte_level ? kNoToken : spec_.vocabulary.find(symbol);
        token != kNoToken) {
      out.push_back(token);
    } else if (std::ranges::none_of(symbol,
                                    [&](char byte) { return token_of_byte(byte) == kNoToken; })) {
      for (const char byte : symbol) out.push_back(token_of_byte(byte));
    } else if (spec_.unknown != kNoToken &&
               !(spec_.fuse_unknown && std::ssize(out) > first && out.back() == spec_.unknown)) {
      out.push_back(spec_.unknown);
    }
  }
  spec_.merges.apply(out, first);
}

}  // namespace sayso
