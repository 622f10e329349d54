#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace sayso {

inline constexpr Token kNoToken = -1;
inline constexpr std::string_view kSpaceMark = "\u2581";  // SentencePiece's stand-in for a space

enum class PieceKind {
  unused,
  ordinary,  // reached by merging
  literal,   // added to the vocabulary, and matched in text before anything else
  control,   // a marker of the chat format: text never turns into it
};

// The pieces of a tokenizer, spelled as in its file.
class Vocabulary {
 public:
  struct Piece {
    std::string text;
    PieceKind kind = PieceKind::unused;
  };

  Vocabulary() = default;
  explicit Vocabulary(std::vector<Piece> pieces);
  Vocabulary(Vocabulary&&) = default;  // no copies: the index points into the pieces
  Vocabulary& operator=(Vocabulary&&) = default;

  [[nodiscard]] Index size() const { return std::ssize(pieces_); }
  [[nodiscard]] const Piece& operator[](Token token) const { return pieces_[token]; }

  // The ordinary or literal piece with this spelling, or kNoToken.
  [[nodiscard]] Token find(std::string_view text) const;

 private:
  std::vector<Piece> pieces_;
  boost::unordered_flat_map<std::string_view, Token, std::hash<std::string_view>> index_;
};

// Files flag only some markers as special (Qwen3's </think> is not), so brackets count as well.
PieceKind kind_of_added(std::string_view text, bool special);

// Byte-level vocabularies spell each byte as one printable character.
const std::string& byte_spelling(unsigned char byte);
std::string spelled_bytes(std::string_view spelling);

}  // namespace sayso
