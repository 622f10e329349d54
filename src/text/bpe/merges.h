#pragma once

#include "text/vocabulary.h"

namespace sayso {

// Byte-pair encoding: which neighbouring tokens join into which, and in what order.
class Merges {
 public:
  // Lower ranks join first. A merge whose pieces are not all ordinary text is left out.
  void add(const Vocabulary& vocabulary, std::string_view left, std::string_view right, float rank);
  // Takes a merge as both file formats write it: "left right".
  void add_line(const Vocabulary& vocabulary, std::string_view line, float rank);

  // Joins the tokens from `first` on, best rank first and leftmost among equals, in O(n log n).
  void apply(std::vector<Token>& tokens, Index first) const;

 private:
  struct Merge {
    float rank;
    Token result;
  };

  static std::uint64_t key(Token left, Token right) {
    return static_cast<std::uint64_t>(left) << 32 | static_cast<std::uint32_t>(right);
  }

  boost::unordered_flat_map<std::uint64_t, Merge> merges_;
};

}  // namespace sayso
