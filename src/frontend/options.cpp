#include "frontend/options.h"

#include <algorithm>
#include <charconv>

#include "base/fail.h"
#include "base/files.h"
#include "base/join.h"
#include "text/unicode.h"

namespace sayso {
namespace {

template <class Number>
Number parse_in_range(const std::string& text, Number least, Number most, std::string_view what) {
  Number value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end || !(value >= least && value <= most)) {
    fail(ErrorCode::invalid, "\"{}\" is not {} from {} to {}", text, what, least, most);
  }
  return value;
}

}  // namespace

Index parse_integer(const std::string& text, Index least, Index most) {
  return parse_in_range(text, least, most, "a whole number");
}

double parse_number(const std::string& text, double least, double most) {
  return parse_in_range(text, least, most, "a number");
}

Index parse_size(const std::string& text) {
  double amount = 0;
  const char* end = text.data() + text.size();
  std::string unit =
      ascii_lowered(std::string_view(std::from_chars(text.data(), end, amount).ptr, end));
  std::erase(unit, ' ');
  for (const std::string prefix : {"", "k", "m", "g", "t"}) {
    const bool matches = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
    if (matches && amount >= 1 && amount < 0x1p50) return static_cast<Index>(amount);
    amount *= 1024;
  }
  fail(ErrorCode::invalid, "\"{}\" is not a size such as 512MiB or 2GiB", text);
}

bool parse_flag(const std::string& text) {
  const std::string word = ascii_lowered(text);
  if (word == "true" || word == "1" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "0" || word == "no" || word == "off") return false;
  fail(ErrorCode::invalid, "\"{}\" is not true or false", text);
}

std::string Options::join_words(std::span<const std::string_view> words) {
  return join(words, "|");
}

Index Options::parse_word(const std::string& text, std::span<const std::string_view> words) {
  const auto found = std::ranges::find(words, text);
  if (found == words.end()) {
    fail(ErrorCode::invalid, "\"{}\" is not one of {}", text, join(words, ", "));
  }
  return found - words.begin();
}

void Command::protect(const std::vector<std::filesystem::path>& inputs,
                      const std::filesystem::path& output) const {
  refuse_to_overwrite(config_path, output);
  for (const std::filesystem::path& input : inputs) refuse_to_overwrite(input, output);
}

}  // namespace sayso
