#include "rows/lines.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>

#include "base/fail.h"
#include "text/unicode.h"

namespace sayso {

Lines::Lines(const std::filesystem::path& path, const std::string& encoding)
    : file_(new File(path == "-" ? File::standard_input() : File(path, O_RDONLY))),
      size_(file_->size()) {
  while (!ended_ && undecoded_.size() < 3 && !undecoded_.contains('\n')) read_block();
  mark_ = marked_encoding(undecoded_);
  encoding_ = mark_.empty() ? encoding : mark_;
  if (!encoding_.empty() && ascii_lowered(encoding_) != "utf-8")
    converter_.emplace(encoding_, std::string(kUtf8));
}

Lines::Lines(std::string text) : size_(std::ssize(text)), buffer_(std::move(text)), ended_(true) {}

void Lines::read_block() {
  std::array<char, 1 << 16> block;
  const Index count = file_->read(block);
  undecoded_.append(block.data(), count);
  ended_ = count == 0;
}

bool Lines::fill() {
  buffer_.clear();
  for (at_ = 0;; read_block()) {
    bool valid = true;
    if (converter_) {
      valid = converter_->convert(undecoded_, buffer_);
    } else {
      buffer_.swap(undecoded_);
    }
    if (!buffer_.empty()) return true;
    if (!valid || (ended_ && !undecoded_.empty()))
      fail(ErrorCode::malformed, "line {} is not {} text; {}", count_ + 1, encoding_,
           spell_options(kNameTheEncoding));
    if (ended_) return false;
  }
}

bool Lines::read_line() {
  Line line{.number = count_ + 1, .text = "", .end_above = last_end_};
  bool whole = false;
  while (!whole && (at_ < buffer_.size() || fill())) {
    if (std::exchange(last_end_, "") == "\r" && buffer_[at_] == '\n') {
      line.end_above = "\r\n";
      ++at_;
    }
    const std::string_view rest = std::string_view(buffer_).substr(at_);
    const std::size_t length =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r'; }) - rest.begin();
    whole = length < rest.size();
    if (whole) last_end_ = rest[length] == '\r' ? "\r" : "\n";
    line.cut |= std::ssize(line.text) + static_cast<Index>(length) > kLongestRow;
    if (!line.cut) line.text += rest.substr(0, length);
    at_ += length + (whole ? 1 : 0);
  }
  if (!whole && line.text.empty()) return false;
  if (line.cut) line.text = std::string();
  if (++count_ == 1 && line.text.contains('\0'))
    fail(ErrorCode::malformed, "it is not UTF-8 text; if it is text at all, {}",
         spell_options(kNameTheEncoding));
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

bool Lines::ready(std::size_t ahead) const {
  const std::size_t next = at_ + (last_end_ == "\r" ? 1 : 0);
  if (ended_ || ahead_.size() > ahead || buffer_.find_first_of("\r\n", next) != std::string::npos)
    return true;
  pollfd input{file_->descriptor(), POLLIN, 0};
  return poll(&input, 1, 0) > 0;
}

double Lines::fraction() const {
  const Index unit = mark_.starts_with("UTF-16") ? 2 : 1;
  return size_ > 0 ? std::min(1.0, static_cast<double>(unit * taken_) / static_cast<double>(size_))
                   : -1;
}

}  // namespace sayso
