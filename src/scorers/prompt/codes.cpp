#include "scorers/prompt/codes.h"

#include <algorithm>

#include "scorers/prompt/wording.h"

namespace sayso {

std::vector<std::string> find_letter_codes(const Tokenizer& tokenizer) {
  const std::string cue(kCueEnd);
  const std::vector<Token> before = tokenizer.encode(cue, Tokenizer::After::text);
  std::vector<std::string> codes;
  const auto offer = [&](const std::string& code) {
    if (std::ssize(codes) == Request::kMostOptions) return;
    const std::vector<Token> tokens = tokenizer.encode(cue + " " + code, Tokenizer::After::text);
    if (tokens.size() == before.size() + 1 &&
        std::equal(before.begin(), before.end(), tokens.begin()) &&
        tokens.back() != tokenizer.spec().unknown) {
      codes.push_back(code);
    }
  };
  for (char letter = 'A'; letter <= 'Z'; ++letter) offer({letter});
  for (const auto& [first, second] : {std::pair('A', 'A'), {'A', 'a'}, {'a', 'a'}}) {
    for (int i = 0; i < 26 * 26; ++i) {
      offer({static_cast<char>(first + i / 26), static_cast<char>(second + i % 26)});
    }
  }
  return codes;
}

}  // namespace sayso
