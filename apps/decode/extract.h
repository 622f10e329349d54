#pragma once

#include <set>
#include <string>
#include <string_view>

#include "media/decoding.h"

namespace sayso::decode {

// A file's decoded contents, which are written to standard output as they are found.
class Extract {
 public:
  explicit Extract(const DecodeOrder& its_order) : order(its_order) {}

  // Throws as soon as there is too much. Blank lines are dropped.
  void add_lines(std::string_view lines);
  void add_heading(std::string line) { heading_ = std::move(line); }  // unless nothing follows it
  void add_pixels(Record::Type type, Index width, std::span<const std::uint8_t> rgb,
                  Index second = 0);
  void add_sound(std::span<const float> samples);
  void pass_over(std::string part) { unread_.insert(std::move(part)); }
  void check_room(Index characters) const;
  void finish();

  [[nodiscard]] bool is_empty() const { return characters_ == 0 && !has_media_; }
  [[nodiscard]] const std::set<std::string>& unread() const { return unread_; }

  const DecodeOrder order;

 private:
  void add_medium(Record head, Bytes bytes);

  Index characters_ = 0;
  Index pictures_ = 0;
  bool has_media_ = false;
  std::string heading_;
  std::string text_;  // since the last medium
  std::set<std::string> unread_;
};

void write_record(Record::Type type, std::string_view text);

// Pictures up to this area keep their size. No vision encoder takes more.
inline constexpr double kKeptPixels = 2048 * 2048;

// Each of the programs has its own.
void decode(std::string_view format, std::string_view bytes, Extract& out);

}  // namespace sayso::decode
