#include "decode/documents/number_formats.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <format>

#include "text/unicode.h"

namespace sayso::decode {
namespace {

// A code that means the same as the built-in format; ECMA-376 part 1, 18.8.30.
std::string_view built_in(int id) {
  if (id == 9 || id == 10) return "0%";
  if ((id >= 5 && id <= 8) || id == 42 || id == 44) return "0 \"(currency)\"";  // the reader's own
  if (id == 22) return "d h";
  if (id == 46) return "[h]";
  if ((id >= 18 && id <= 21) || (id >= 32 && id <= 35) || id == 45 || id == 47) return "h";
  return (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? "d" : "";
}

}  // namespace

NumberFormat::NumberFormat(int id, std::string_view code) {
  bool conditional = false;
  std::string letters;  // of the first section, without its literal text
  for (std::string_view rest = code.empty() ? built_in(id) : code; !rest.empty();) {
    const auto take = [&] {
      const std::string_view character = rest.empty() ? rest : first_character(rest);
      rest.remove_prefix(character.size());
      return character;
    };
    const std::string_view first = take();
    std::string& literal = letters.find_first_of("0#?Gg") == std::string::npos ? before_ : after_;
    if (first == ";") {
      positive_only_ = true;
      break;
    }
    if (first == "\"" || first == "\\") {
      literal += first == "\\" ? take() : take_until(rest, '"');
    } else if (first == "_" || first == "*") {
      take();
    } else if (first == "[") {
      std::string_view inside = take_until(rest, ']');
      elapsed_ |= !inside.empty() && inside.find_first_not_of("hmsHMS") == std::string_view::npos;
      conditional |= inside.find_first_of("<>=") == 0;
      if (inside.starts_with('$')) literal += take_until(inside, '-').substr(1);
    } else {
      (first == "$" || first.size() > 1 ? literal : letters) += first;
    }
  }
  letters = ascii_lowered(letters);
  const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
  time_ = elapsed_ || has("hs");
  date_ = !elapsed_ && (has("yd") || (has("m") && !time_));
  percent_ = has("%");
  if (letters.find_first_not_of("0- ") == std::string::npos)
    digits_ = static_cast<int>(std::ranges::count(letters, '0'));
  // Words that go with a scaled number, with only some numbers or with none would mislead.
  const std::size_t last_digit = letters.find_last_of("0#?l");  // or the end of "General"
  const bool misleads = conditional || last_digit == std::string::npos ||
                        letters.find(',', last_digit) != std::string::npos;
  for (std::string* literal : {&before_, &after_}) {
    *literal = misleads || literal->find_first_not_of(" -()+/.,:") == std::string::npos
                   ? ""
                   : trimmed(*literal);
  }
  positive_only_ &=
      std::ranges::any_of(before_ + after_, [](unsigned char c) { return std::isalpha(c) != 0; });
}

std::string NumberFormat::show(double value, bool from_1904) const {
  using namespace std::chrono;
  constexpr double kLastDay = 2958465;  // of the year 9999
  if (!(date_ || time_) || !(value >= 0 && value <= kLastDay)) {
    const std::string number = std::format("{:0{}.15g}{}", percent_ ? 100 * value : value,
                                           std::max(1, digits_), percent_ ? "%" : "");
    return positive_only_ && value <= 0 ? number
                                        : before_ + number + (after_.empty() ? "" : " " + after_);
  }
  const seconds whole(std::llround(value * 86400));
  const days day = floor<days>(whole);
  const hh_mm_ss clock(elapsed_ ? whole : whole - day);
  std::string time = std::format("{:02}:{:02}", clock.hours().count(), clock.minutes().count());
  if (clock.seconds() != 0s) time += std::format(":{:02}", clock.seconds().count());
  if (!date_) return time;
  // The count from 1900 has a 29 February that never was.
  const year_month_day date(sys_days(from_1904    ? 1904y / 1 / 1
                                     : value < 60 ? 1899y / 12 / 31
                                                  : 1899y / 12 / 30) +
                            day);
  return std::format("{:04}-{:02}-{:02}{}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     time_ ? " " + time : "");
}

}  // namespace sayso::decode
