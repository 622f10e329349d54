#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "base/types.h"

namespace sayso {

// Text with its control characters replaced, so that it cannot steer a terminal.
std::string printable(std::string_view text);

// Printable text, filled with spaces to a width on screen.
std::string padded(std::string_view text, Index width);

// A bar `width` cells long, filled in eighths of a cell.
std::string bar(double fraction, Index width);

// Writes to standard output, and throws if that fails.
void print(std::string_view text);

// One line on standard error.
void notify(std::string_view message);

// A bar on standard error, with the rate and the time left. Away from a terminal, a line per tenth.
class Progress {
 public:
  // Amounts are shown divided by `unit_size`.
  Progress(std::string label, std::string unit, double unit_size = 1);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // `fraction` is negative when the total is unknown.
  void update(Index done, double fraction);

  // Notifies on a line of its own.
  void interrupt(std::string_view message) const;

  [[nodiscard]] const std::string& label() const { return label_; }

 private:
  using Clock = std::chrono::steady_clock;

  std::string label_;
  std::string unit_;
  double unit_size_;
  bool live_;
  Index first_done_ = -1;
  double first_fraction_ = 0;
  double shown_fraction_ = 0;
  Clock::time_point start_;
  Clock::time_point shown_;
};

}  // namespace sayso
