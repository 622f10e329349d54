#include "rows/lines.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>

#include "base/fail.h"

namespace sayso {

Lines::Lines(const std::filesystem::path& path)
    : file_(path == "-" ? File::standard_input() : File(path, O_RDONLY)), size_(file_.size()) {}

bool Lines::fill() {
  constexpr std::size_t kBlock = 1 << 16;
  buffer_.resize(kBlock);
  buffer_.resize(ended_ ? 0 : file_.read(buffer_));
  at_ = 0;
  ended_ = buffer_.empty();
  return !ended_;
}

bool Lines::read_line() {
  Line line{count_ + 1, ""};
  bool whole = false;
  while (!whole && (at_ < buffer_.size() || fill())) {
    if (std::exchange(after_return_, false) && buffer_[at_] == '\n') ++at_;
    const std::string_view rest = std::string_view(buffer_).substr(at_);
    const std::size_t length =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
    whole = length < rest.size();
    after_return_ = whole && rest[length] == '\r';
    line.cut |= std::ssize(line.text) + static_cast<Index>(length) > kLongestRow;
    if (!line.cut) line.text += rest.substr(0, length);
    at_ += length + (whole ? 1 : 0);
  }
  if (!whole && line.text.empty()) return false;
  if (line.cut) line.text = std::string();
  if (++count_ == 1) {
    if (line.text.contains('\0') || line.text.starts_with("\xFF\xFE") ||
        line.text.starts_with("\xFE\xFF")) {
      fail(ErrorCode::malformed, "it is not UTF-8 text; save it as CSV or JSON Lines in UTF-8");
    }
  }
  if (line.text.starts_with("\uFEFF")) line.text.erase(0, 3);  // also where files were joined
  ahead_.push_back(std::move(line));
  return true;
}

const Line* Lines::peek(std::size_t ahead) {
  while (ahead_.size() <= ahead) {
    if (!read_line()) return nullptr;
  }
  return &ahead_[ahead];
}

Line Lines::take() {
  Line line = std::move(ahead_.front());
  ahead_.pop_front();
  taken_ += std::ssize(line.text) + 1;
  return line;
}

bool Lines::ready() const {
  const std::size_t next = at_ + (after_return_ ? 1 : 0);
  if (!ahead_.empty() || buffer_.find_first_of("\r\n", next) != std::string::npos) return true;
  pollfd input{file_.descriptor(), POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

double Lines::fraction() const {
  return size_ > 0 ? std::min(1.0, static_cast<double>(taken_) / static_cast<double>(size_)) : -1;
}

}  // namespace sayso
