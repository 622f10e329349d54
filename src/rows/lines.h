#pragma once

#include <deque>
#include <optional>

#include "base/fail.h"
#include "base/files.h"
#include "rows/encoding.h"

namespace sayso {

inline constexpr Index kLongestRow = 32 << 20;  // bytes

struct Line {
  Index number;                     // from 1
  std::string text;                 // without its end
  bool cut = false;                 // it was longer than kLongestRow, and has no text
  std::string_view end_above = {};  // how the line before it ended
};

// The lines of a file or a pipe, whichever way they end, in bounded memory. Text in another
// encoding becomes UTF-8. Text that should be UTF-8 is not checked here, so that a bad byte costs
// only its row.
class Lines {
 public:
  // "-" is standard input. A byte order mark overrules `encoding`, which is UTF-8 if empty.
  Lines(const std::filesystem::path& path, const std::string& encoding);
  explicit Lines(std::string text);

  // The encoding that the byte order mark named, or nothing.
  [[nodiscard]] std::string_view mark() const { return mark_; }

  // The line that is this many ahead, or nullptr past the end. It may wait for input.
  const Line* peek(std::size_t ahead = 0);
  Line take();  // the one that peek() gave

  // Whether peek() would return without waiting for a writer, once the lines before are there.
  [[nodiscard]] bool ready(std::size_t ahead = 0) const;
  // How much has been read, or -1 if the total is unknown.
  [[nodiscard]] double fraction() const;

 private:
  bool read_line();
  bool fill();
  void read_block();

  std::unique_ptr<File> file_;
  std::string_view mark_;
  std::string encoding_;
  std::optional<Converter> converter_;
  std::string undecoded_;
  Index size_;
  Index taken_ = 0;  // bytes
  Index count_ = 0;
  std::string buffer_;
  std::size_t at_ = 0;
  std::string_view last_end_;  // after a "\r", a line feed ends no line
  bool ended_ = false;
  std::deque<Line> ahead_;
};

}  // namespace sayso
