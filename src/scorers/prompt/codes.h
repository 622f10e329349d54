#pragma once

#include <string>
#include <vector>

#include "text/bpe/tokenizer.h"

namespace sayso {

// Up to 255 codes (A to Z, then pairs of letters) that are each one token after "Answer: ".
std::vector<std::string> find_letter_codes(const Tokenizer& tokenizer);

}  // namespace sayso
