#include "text/encoder/encoder_tokenizer.h"

#include "base/fail.h"
#include "text/tokenizer_files.h"
#include "text/unicode.h"

namespace sayso {
using namespace tokenizer_files;

EncoderTokenizer::EncoderTokenizer(const Json& tokenizer) {
  try {
    read(tokenizer);
  } catch (const Json::exception& error) {
    fail(ErrorCode::bad_model, "the tokenizer's files are malformed: {}", error.what());
  }
}

void EncoderTokenizer::read(const Json& tokenizer) {
  const Json& type = tokenizer.at("model").at("type");
  if (type != "WordPiece" && type != "Unigram") unsupported("model", type);
  for (const Json& token : tokenizer.value("added_tokens", Json::array())) {
    if (!flag(token, "special")) unsupported("added token", token);
  }
  Vocabulary vocabulary = read_vocabulary(tokenizer);
  size_ = vocabulary.size();

  const Json& around = tokenizer.at("post_processor");
  if (around.at("type") != "TemplateProcessing" || around.at("single").size() != 3) {
    unsupported("post-processor", around);
  }
  opening_ = named_token(vocabulary, &around.at("single").at(0).at("SpecialToken").at("id"));
  closing_ = named_token(vocabulary, &around.at("single").at(2).at("SpecialToken").at("id"));
  if (opening_ == kNoToken || closing_ == kNoToken) unsupported("post-processor", around);
  model_ = (type == "WordPiece" ? make_wordpiece : make_unigram)(tokenizer, std::move(vocabulary));
}

std::vector<Token> EncoderTokenizer::encode(std::string_view text) const {
  if (!is_utf8(text)) fail(ErrorCode::invalid, "the text is not valid UTF-8");
  std::vector<Token> tokens;
  model_->encode(text, tokens);
  return tokens;
}

}  // namespace sayso
