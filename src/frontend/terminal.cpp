#include "frontend/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <format>

#include "base/files.h"
#include "text/unicode.h"

namespace sayso {

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    const std::int32_t code = pop_code_point(text);
    const bool control = (code < 0x20 && code != '\n') || (code >= 0x7F && code < 0xA0);
    result += control ? "\uFFFD" : character;
  }
  return result;
}

std::string padded(std::string_view text, Index width) {
  const std::string shown = replace_all(printable(text), "\n", " ");
  return shown + std::string(std::max<Index>(0, width - display_width(shown)), ' ');
}

std::string bar(double fraction, Index width) {
  constexpr std::string_view kEighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
  const Index filled = std::lround(fraction * static_cast<double>(8 * width));
  std::string cells;
  for (Index cell = 0; cell < width; ++cell) {
    cells += kEighths[std::clamp<Index>(filled - 8 * cell, 0, 8)];
  }
  return cells;
}

void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    fail_on_file("write", "standard output");
  }
}

void notify(std::string_view message) {
  std::fputs(std::format("sayso: {}\n", printable(message)).c_str(), stderr);
}

Progress::Progress(std::string label, std::string unit, double unit_size)
    : label_(std::move(label)),
      unit_(std::move(unit)),
      unit_size_(unit_size),
      live_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (live_ && shown_ != start_) std::fputs("\n", stderr);
}

void Progress::interrupt(std::string_view message) const {
  if (live_) std::fputs("\r\x1b[K", stderr);
  notify(message);
}

void Progress::update(Index done, double fraction) {
  using namespace std::chrono_literals;
  const Clock::time_point now = Clock::now();
  if (first_done_ < 0) {  // work that was resumed does not count towards the rate
    first_done_ = done;
    first_fraction_ = shown_fraction_ = fraction;
    start_ = shown_ = now;
  }
  const bool due =
      live_ ? now - shown_ >= 100ms
            : now - shown_ >= 1s && (fraction - shown_fraction_ >= 0.1 || now - shown_ >= 60s);
  if (!due && !(fraction >= 1 && shown_fraction_ < 1 && shown_ != start_)) return;
  shown_ = now;
  shown_fraction_ = fraction;

  const double seconds = std::chrono::duration<double>(now - start_).count();
  std::string line = printable(label_);
  if (fraction >= 0) {
    line += std::format(" |{}| {:3.0f}%", bar(fraction, 20), std::floor(100 * fraction));
  }
  line += std::format("  {:.0f} {}, {:.1f}/s", static_cast<double>(done) / unit_size_, unit_,
                      static_cast<double>(done - first_done_) / unit_size_ / seconds);
  if (fraction > first_fraction_ && fraction < 1) {
    const Index left = std::lround(seconds * (1 - fraction) / (fraction - first_fraction_));
    line += std::format(", {}:{:02} left", left / 60, left % 60);
  }
  std::fputs((live_ ? "\r" + line + "\x1b[K" : line + "\n").c_str(), stderr);
}

}  // namespace sayso
