#include "base/fail.h"
#include "base/files.h"
#include "text/bpe/tokenizer_spec.h"
#include "text/tokenizer_files.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;
using namespace tokenizer_files;
using Prefix = TokenizerSpec::Prefix;

// Returns whether the step replaces spaces with SentencePiece's U+2581.
bool read_normalizer(const Json& step, TokenizerSpec& spec) {
  const std::string& type = text_of(step.at("type"));
  if (type == "Replace" && step.at("pattern").value("String", "") == " " &&
      text_of(step.at("content")) == kSpaceMark) {
    return true;
  }
  if (type == "NFC") {
    spec.nfc = true;
  } else if (type == "Prepend" && text_of(step.at("prepend")) == kSpaceMark) {
    spec.prefix = Prefix::each;
  } else {
    unsupported("normalizer", step);
  }
  return false;
}

// Likewise.
bool read_pre_tokenizer(const Json& step, TokenizerSpec& spec) {
  const std::string& type = text_of(step.at("type"));
  if (spec.byte_level) unsupported("step after ByteLevel", step);
  if (type == "Metaspace" && text_of(step.at("replacement")) == kSpaceMark) {
    const std::string scheme =
        step.value("prepend_scheme", flag(step, "add_prefix_space", true) ? "always" : "never");
    if (scheme != "never") {
      spec.prefix = scheme == "first" ? Prefix::first_if_missing : Prefix::each_if_missing;
    }
    if (flag(step, "split", true)) {
      spec.splitters.emplace_back(std::format("{0}[^{0}]*", kSpaceMark));
    }
    return true;
  }
  if (type == "ByteLevel" && !flag(step, "add_prefix_space")) {
    spec.byte_level = true;
    if (flag(step, "use_regex", true)) spec.splitters.emplace_back(kGpt2Pattern);
  } else if (type == "Digits") {
    spec.splitters.emplace_back(flag(step, "individual_digits") ? R"(\p{N})" : R"(\p{N}+)");
  } else if (type == "Split" && step.at("behavior") == "Isolated" &&
             step.at("pattern").contains("Regex")) {
    spec.splitters.emplace_back(text_of(step.at("pattern").at("Regex")));
  } else {
    unsupported("pre-tokenizer", step);
  }
  return false;
}

void read_model(const Json& tokenizer, TokenizerSpec& spec) {
  const Json& model = tokenizer.at("model");
  if (const std::string type = model.value("type", "BPE"); type != "BPE") {
    unsupported("model", type);
  }
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"}) {
    const Json* affix = find_member(model, key);
    if (affix != nullptr && !text_of(*affix).empty()) unsupported(key, *affix);
  }
  spec.vocabulary = read_vocabulary(tokenizer);
  float rank = 0;
  for (const Json& merge : model.at("merges")) {
    if (merge.is_string()) {
      spec.merges.add_line(spec.vocabulary, text_of(merge), rank++);
    } else {
      spec.merges.add(spec.vocabulary, text_of(merge.at(0)), text_of(merge.at(1)), rank++);
    }
  }
  spec.whole_words_first = flag(model, "ignore_merges");
  spec.unknown = named_token(spec.vocabulary, find_member(model, "unk_token"));
  spec.fuse_unknown = flag(model, "fuse_unk");
}

std::string read_chat_template(const Json& config) {
  const Json* source = find_member(config, "chat_template");
  if (source == nullptr) return "";
  if (source->is_string()) return *source;
  for (const Json& named : *source) {
    if (named.at("name") == "default") return named.at("template");
  }
  unsupported("chat template", *source);
}

TokenizerSpec read_spec(const Json& tokenizer, const Json& config) {
  TokenizerSpec spec;
  read_model(tokenizer, spec);
  bool marks_spaces = false;
  for (const Json* step : steps_of(find_member(tokenizer, "normalizer"), "normalizers")) {
    marks_spaces |= read_normalizer(*step, spec);
  }
  for (const Json* step : steps_of(find_member(tokenizer, "pre_tokenizer"), "pretokenizers")) {
    // Gemma splits at spaces, after its normalizer has left none.
    if (marks_spaces && step->value("pattern", Json()) == Json{{"String", " "}}) continue;
    marks_spaces |= read_pre_tokenizer(*step, spec);
  }
  if (spec.byte_level == marks_spaces) {
    fail(ErrorCode::bad_model, "the tokenizer is neither byte-level nor SentencePiece BPE");
  }
  spec.begin = named_token(spec.vocabulary, find_member(config, "bos_token"));
  spec.end = named_token(spec.vocabulary, find_member(config, "eos_token"));
  for (const Json* step : steps_of(find_member(tokenizer, "post_processor"), "processors")) {
    if (step->at("type") != "TemplateProcessing") continue;
    if (const Json* first = find_member(step->at("single").at(0), "SpecialToken")) {
      spec.begin = named_token(spec.vocabulary, &first->at("id"));
      spec.adds_begin = true;
    }
  }
  spec.chat_template = read_chat_template(config);
  return spec;
}

}  // namespace

TokenizerSpec tokenizer_from_json(const Json& tokenizer, const Json& config) {
  try {
    return read_spec(tokenizer, config);
  } catch (const Json::exception& error) {
    fail(ErrorCode::bad_model, "the tokenizer's files are malformed: {}", error.what());
  }
}

TokenizerSpec tokenizer_from_folder(const fs::path& folder) {
  const fs::path config = folder / "tokenizer_config.json";
  TokenizerSpec spec = tokenizer_from_json(read_model_json(folder / "tokenizer.json"),
                                           fs::exists(config) ? read_model_json(config) : Json());
  if (const fs::path source = folder / "chat_template.jinja"; fs::exists(source)) {
    spec.chat_template = read_file(source);
  }
  return spec;
}

}  // namespace sayso
