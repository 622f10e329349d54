#pragma once

#include <array>
#include <map>
#include <memory>

#include "text/bpe/tokenizer.h"

namespace sayso {

// A tower's row in a prompt.
struct MediumRow {
  std::uint64_t content = 0;  // names its values, for as long as the engine lives
  std::span<const float> values = {};
  std::int32_t ahead = 0;  // the rows after it that it sees
  // If its medium has rotary positions on a grid: where it is on each axis, less its position, and
  // on the last row, the positions that the grid has saved.
  std::array<std::int32_t, 3> shifts = {};
  std::int32_t saved = 0;
};

// What the marks in a request's texts stand for. Each row of each medium has a negative token,
// which means something only to the plans of that request.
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
