#pragma once

#include <array>
#include <map>
#include <memory>

#include "text/bpe/tokenizer.h"

namespace sayso {

// One image or audio token in a prompt, with its embedding from a tower.
struct MediumRow {
  std::uint64_t content = 0;  // identifies the embedding in the prefix cache; never reused
  std::span<const float> values = {};
  std::int32_t ahead = 0;  // how many later tokens it attends to, under bidirectional attention
  // For M-RoPE: its position on each axis, minus its position in the sequence. On an image's last
  // token, `saved` is how many fewer RoPE positions than tokens the image took.
  std::array<std::int32_t, 3> shifts = {};
  std::int32_t saved = 0;
};

// Maps the media marks in a request's texts to placeholder tokens. Each embedding has a negative
// token id, which means something only to the plans of that request.
class PromptMedia {
 public:
  // Returns its token.
  Token add_row(const MediumRow& row);
  void add_mark(const std::string& mark, const Prompt& meaning) { meanings_[mark] = meaning; }

  // The prompt with each mark replaced. Throws as soon as that takes more than `most` tokens.
  [[nodiscard]] Prompt expand(const Prompt& prompt, Index most,
                              const std::string& limited_by) const;

  [[nodiscard]] const MediumRow* row(Token token) const;  // null for any other token

  std::vector<MediumRow> rows;
  std::vector<std::shared_ptr<const void>> values;  // which the rows point into

 private:
  std::map<std::string, Prompt, std::less<>> meanings_;
};

}  // namespace sayso
