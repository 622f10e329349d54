#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "text/bpe/merges.h"
#include "text/bpe/splitter.h"

namespace sayso {

// A tokenizer as its files describe it, in terms that both formats share.
struct TokenizerSpec {
  // Where SentencePiece puts its dummy prefix, the space mark U+2581, in front of the text.
  enum class Prefix {
    never,
    first_if_missing,  // at the very start, unless a space is there
    each_if_missing,   // after every added token too
    each,
  };

  Vocabulary vocabulary;
  Merges merges;
  std::vector<Splitter> splitters;  // pre-tokenizers, in order; merges never cross their cuts
  bool byte_level = false;          // else SentencePiece: characters, space marks, <0xNN> bytes
  bool nfc = false;
  bool whole_words_first = false;  // a word that is in the vocabulary is not merged up from bytes
  Prefix prefix = Prefix::never;

  Token unknown = kNoToken;
  bool fuse_unknown = false;
  Token begin = kNoToken;
  Token end = kNoToken;
  bool adds_begin = false;    // plain text starts with the BOS token
  std::string chat_template;  // Jinja source, or empty
};

inline constexpr std::string_view kGpt2Pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// The contents of tokenizer.json and tokenizer_config.json.
TokenizerSpec tokenizer_from_json(const nlohmann::ordered_json& tokenizer,
                                  const nlohmann::ordered_json& config);
TokenizerSpec tokenizer_from_folder(const std::filesystem::path& folder);
TokenizerSpec tokenizer_from_gguf(const nlohmann::ordered_json& metadata);

}  // namespace sayso
