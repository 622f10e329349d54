#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/fail.h"
#include "text/bpe/splitter.h"

namespace sayso {
namespace {

std::string describe(int error) {
  PCRE2_UCHAR message[256] = {};
  pcre2_get_error_message(error, message, sizeof message);
  return reinterpret_cast<const char*>(message);
}

}  // namespace

Splitter::Splitter(std::string_view pattern) {
  const std::string exact = with_exact_spaces(pattern);
  int error = 0;
  PCRE2_SIZE offset = 0;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(exact.data()), exact.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C, &error, &offset, nullptr);
  pattern_ = std::shared_ptr<pcre2_code>(code, pcre2_code_free);
  if (code == nullptr)
    fail(ErrorCode::bad_model, "the tokenizer's pattern is invalid: {}", describe(error));
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
}

std::vector<std::string_view> Splitter::split(const std::vector<std::string_view>& texts) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  const auto* code = static_cast<const pcre2_code*>(pattern_.get());
  const PCRE2_SIZE* found = pcre2_get_ovector_pointer(match.get());
  std::vector<std::string_view> parts;
  for (const std::string_view text : texts) {
    std::size_t done = 0;
    while (done < text.size()) {
      const int result =
          pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), done,
                      PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, match.get(), nullptr);
      if (result == PCRE2_ERROR_NOMATCH) break;
      if (result < 0) {
        fail(ErrorCode::invalid, "cannot split the text into words: {}", describe(result));
      }
      if (found[0] > done) parts.push_back(text.substr(done, found[0] - done));
      parts.push_back(text.substr(found[0], found[1] - found[0]));
      done = found[1];
    }
    if (done < text.size()) parts.push_back(text.substr(done));
  }
  return parts;
}

}  // namespace sayso
