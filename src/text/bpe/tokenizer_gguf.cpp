#include <cmath>

#include "base/fail.h"
#include "base/json.h"
#include "text/bpe/tokenizer_spec.h"
#include "text/unicode.h"

namespace sayso {
namespace {

// A GGUF does not hold the pre-tokenizer's rules, only their name in tokenizer.ggml.pre.
struct Preset {
  std::string_view name;
  std::vector<std::string_view> patterns;
  bool nfc = false;
  bool whole_words_first = false;
};

const Preset& find_preset(std::string_view name) {
  constexpr std::string_view kQwen2 =
      R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
  constexpr std::string_view kLlama3 =
      R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
  constexpr std::string_view kQwen35 =
      R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
  static const Preset presets[] = {
      {"gpt-2", {kGpt2Pattern}},
      {"smollm", {R"(\p{N})", kGpt2Pattern}},
      {"qwen2", {kQwen2}, true},
      {"qwen35", {kQwen35}, true},
      {"deepseek-r1-qwen", {kQwen2}, true},
      {"llama-bpe", {kLlama3}, false, true},
      {"smaug-bpe", {kLlama3}, false, true},  // SmolLM3's
      {"llama3", {kLlama3}, false, true},
  };
  for (const Preset& preset : presets) {
    if (preset.name == name) return preset;
  }
  fail(ErrorCode::bad_model, "the pre-tokenizer \"{}\" (tokenizer.ggml.pre) is not supported",
       name);
}

Vocabulary gguf_vocabulary(const Json& metadata) {
  enum Type { normal = 1, unknown, control, user_defined, unused, byte };
  const Json& types = metadata.at("tokenizer.ggml.token_type");
  std::vector<Vocabulary::Piece> pieces;
  for (const Json& token : metadata.at("tokenizer.ggml.tokens")) {
    const auto& text = token.get_ref<const std::string&>();
    const int type = types.at(pieces.size());
    pieces.push_back({text, type == normal || type == byte ? PieceKind::ordinary
                            : type == unused ? PieceKind::unused
                                             : kind_of_added(text, type != user_defined)});
  }
  return Vocabulary(std::move(pieces));
}

// SentencePiece joins any two neighbours that spell a piece, the best-scored piece first.
void derive_merges(const Json& scores, TokenizerSpec& spec) {
  constexpr std::size_t kLongestPiece = 512;
  for (Token token = 0; token < spec.vocabulary.size(); ++token) {
    const std::string_view text = spec.vocabulary[token].text;
    const float score = scores.at(token);
    if (std::isnan(score) || text.size() > kLongestPiece) {
      fail(ErrorCode::bad_model, "token {} has no score, or is too long to be a piece", token);
    }
    for (std::size_t cut = 1; cut < text.size(); ++cut) {
      spec.merges.add(spec.vocabulary, text.substr(0, cut), text.substr(cut), -score);
    }
  }
}

void read_merges(const Json& metadata, TokenizerSpec& spec) {
  float rank = 0;
  for (const Json& line : metadata.at("tokenizer.ggml.merges")) {
    spec.merges.add_line(spec.vocabulary, line.get_ref<const std::string&>(), rank++);
  }
}

TokenizerSpec read_spec(const Json& metadata) {
  TokenizerSpec spec;
  spec.vocabulary = gguf_vocabulary(metadata);
  const std::string model = metadata.at("tokenizer.ggml.model");
  if (model == "gpt2") {
    const Preset& preset = find_preset(metadata.value("tokenizer.ggml.pre", "(missing)"));
    spec.byte_level = true;
    spec.nfc = preset.nfc;
    spec.whole_words_first = preset.whole_words_first;
    for (const std::string_view pattern : preset.patterns) spec.splitters.emplace_back(pattern);
    read_merges(metadata, spec);
  } else if (model == "gemma4") {
    read_merges(metadata, spec);
    spec.fuse_unknown = true;
  } else if (model == "llama") {
    derive_merges(metadata.at("tokenizer.ggml.scores"), spec);
    if (metadata.value("tokenizer.ggml.add_space_prefix", true)) {
      spec.prefix = TokenizerSpec::Prefix::each;
    }
    spec.fuse_unknown = true;
  } else {
    fail(ErrorCode::bad_model, "the tokenizer \"{}\" (tokenizer.ggml.model) is not supported",
         model);
  }

  const auto token = [&](std::string_view role) {
    const Json* id = find_member(metadata, std::format("tokenizer.ggml.{}_token_id", role));
    const bool known =
        id != nullptr && id->is_number_integer() && *id >= 0 && *id < spec.vocabulary.size();
    return known ? id->get<Token>() : kNoToken;
  };
  if (!spec.byte_level) spec.unknown = token("unknown");
  spec.begin = token("bos");
  spec.end = token("eos");
  spec.adds_begin =
      metadata.value("tokenizer.ggml.add_bos_token", !spec.byte_level || spec.whole_words_first);
  spec.adds_begin |= model == "gemma4";  // early files say otherwise, by mistake
  spec.chat_template = metadata.value("tokenizer.chat_template", "");
  return spec;
}

}  // namespace

TokenizerSpec tokenizer_from_gguf(const Json& metadata) {
  try {
    return read_spec(metadata);
  } catch (const Json::exception& error) {
    fail(ErrorCode::bad_model, "the GGUF's tokenizer is missing or malformed: {}", error.what());
  }
}

}  // namespace sayso
