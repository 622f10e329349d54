#include "base/fail.h"
#include "text/encoder/encoder_tokenizer.h"

// WordPiece and Unigram need utf8proc. They serve only encoders, which the page does not load.
namespace sayso {
namespace {

[[noreturn]] void refuse() {
  fail(ErrorCode::unavailable, "sentence encoders do not run in a browser");
}

}  // namespace

// NOLINTBEGIN(performance-unnecessary-value-param): the native ones keep the vocabulary
std::unique_ptr<EncoderTokenizer::Model> make_wordpiece(const Json& /*tokenizer*/,
                                                        Vocabulary /*vocabulary*/) {
  refuse();
}

std::unique_ptr<EncoderTokenizer::Model> make_unigram(const Json& /*tokenizer*/,
                                                      Vocabulary /*vocabulary*/) {
  refuse();
}
// NOLINTEND(performance-unnecessary-value-param)

}  // namespace sayso
