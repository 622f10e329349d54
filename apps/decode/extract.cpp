#include "decode/extract.h"

#include <cstdio>

#include "base/fail.h"
#include "text/unicode.h"

namespace sayso::decode {
namespace {

void write_bytes(Record head, Bytes bytes) {
  head.size = std::ssize(bytes);
  std::fwrite(&head, sizeof head, 1, stdout);
  if (!bytes.empty()) std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

}  // namespace

void write_record(Record::Type type, std::string_view text) {
  write_bytes({type}, std::as_bytes(std::span(text)));
}

void Extract::check_room(Index characters) const {
  if (characters_ + characters > order.most_characters) {
    fail(ErrorCode::invalid, "its text has more than {} characters (`max_attachment_text`)",
         order.most_characters);
  }
}

void Extract::add_lines(std::string_view lines) {
  while (!lines.empty()) {
    const std::string_view line = take_until(lines, '\n');
    if (is_blank(line)) continue;
    if (!heading_.empty()) add_lines(std::exchange(heading_, ""));
    const std::string added = (text_.empty() ? "" : "\n") +
                              std::string(line.substr(0, line.find_last_not_of(" \t\r") + 1));
    const Index characters = count_characters(added);
    check_room(characters);
    characters_ += characters;
    text_ += added;
  }
}

void Extract::add_medium(Record head, Bytes bytes) {
  add_lines(std::exchange(heading_, ""));
  if (!text_.empty()) write_record(Record::Type::text, std::exchange(text_, ""));
  write_bytes(head, bytes);
  has_media_ = true;
}

void Extract::add_pixels(Record::Type type, Index width, std::span<const std::uint8_t> rgb,
                         Index second) {
  if (type == Record::Type::picture && ++pictures_ > order.most_pictures) {
    fail(ErrorCode::invalid, "more than {} of its pages are pictures (`max_images`)",
         order.most_pictures);
  }
  add_medium({.type = type, .width = width, .second = second}, std::as_bytes(rgb));
}

void Extract::add_sound(std::span<const float> samples) {
  add_medium({Record::Type::sound}, std::as_bytes(samples));
}

void Extract::finish() {
  if (!text_.empty()) write_record(Record::Type::text, text_);
  for (const std::string& part : unread_) write_record(Record::Type::unread, part);
  write_record(Record::Type::end, "");
}

}  // namespace sayso::decode
