// sayso-decode EXTENSION MOST_CHARACTERS < FILE
//
// Prints {"text", "warning"}, or {"error", "needs_sight"}. It is a program of its own so that a bad
// file can crash nothing else, and so that Sayso need not load these libraries.
#include <fmt/format.h>
#include <sys/resource.h>

#include <map>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "decode/decoders.h"
#include "text/unicode.h"

namespace sayso::decode {

void Extract::check_room(Index characters) const {
  if (characters_ + characters > most_)
    fail(ErrorCode::invalid, "its text has more than {} characters (--max-attachment-text)", most_);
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

std::string Extract::warning() const {
  return unread_.empty() ? "" : fmt::format("Not read: {}.", fmt::join(unread_, ", "));
}

namespace {

void confine() {
  const auto limit = [](auto resource, rlim_t most) {
    const rlimit both{most, most};
    setrlimit(resource, &both);
  };
#if !defined(SAYSO_SANITIZED)  // their shadow memory alone is past any limit
  limit(RLIMIT_AS, rlim_t{1} << 30);
#endif
  limit(RLIMIT_CPU, 600);  // in case its parent is killed
  limit(RLIMIT_CORE, 0);
  setpriority(PRIO_PROCESS, 0, 10);  // answers come first
}

Json decode(const std::string& extension, Index most_characters) {
  const std::map<std::string, void (*)(std::string_view, Extract&)> decoders = {
      {".docx", read_docx}, {".pptx", read_pptx}, {".xlsx", read_xlsx}, {".pdf", read_pdf}};
  try {
    Extract extract(most_characters);
    decoders.at(extension)(read_standard_input(), extract);
    if (extract.text().empty() && !extract.warning().empty()) {
      fail(ErrorCode::unavailable, "it has no text, and this model reads text only. {}",
           extract.warning());
    }
    return {{"text", extract.text()}, {"warning", extract.warning()}};
  } catch (const Error& error) {
    return {{"error", error.what()}, {"needs_sight", error.code() == ErrorCode::unavailable}};
  } catch (const std::exception& error) {
    return {{"error", fmt::format("it is damaged, or takes too much memory ({})", error.what())}};
  }
}

}  // namespace
}  // namespace sayso::decode

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  sayso::decode::confine();
  fmt::print("{}", sayso::to_text(sayso::decode::decode(argv[1], std::stol(argv[2]))));
}
