#include "server/footprint.h"

#include <algorithm>

#include "request/settings.h"

namespace sayso::server {
namespace {

constexpr Index kCopies = 4;      // of a text: parsed, read, routed and compiled
constexpr Index kPerValue = 512;  // its node, and then as many copies of an Option
constexpr Index kPerToken = 96;   // a plan's node, and what the scheduler keeps for it

Index bytes_of(const Option& option) {
  return std::ssize(option.name) + std::ssize(option.description);
}

Index bytes_of(const Question& question) {
  Index bytes = std::ssize(question.instructions);
  for (const Option& option : question.options) bytes += bytes_of(option);
  return bytes;
}

Index shared_bytes(const Request& request) {
  return std::ssize(request.state) + std::ssize(request.state_json) + std::ssize(request.attached) +
         std::ssize(request.instructions);
}

}  // namespace

Index footprint_of_json(std::string_view text) {
  Index values = 1;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[at] == ',' || text[at] == '[' || text[at] == '{')) {
      ++values;
    }
  }
  return kCopies * std::ssize(text) + kPerValue * values;
}

Index footprint_of(const Request& request) {
  Index bytes = kCopies * shared_bytes(request);
  for (const Question& question : request.questions)
    bytes += kCopies * bytes_of(question) + kPerValue * (1 + std::ssize(question.options));
  return bytes;
}

// The worst is one long word, whose every byte waits in a heap of merges.
Index footprint_of_tokenizing(Index text_bytes) {
  return 48 * text_bytes;
}

Index footprint_of_plan(const Request& request, const Settings& defaults, Index most_tokens) {
  constexpr Index kFrame = 64;  // bytes of Sayso's own words around a question
  const Settings settings = merged(request.settings, defaults);
  const Index repeated = settings.layout == Layout::question_first ? shared_bytes(request) : 0;
  Index longest = 0;
  Index bytes = 0;
  for (const Question& question : request.questions) {
    const Index prompts =
        question.type == QuestionType::independent ? std::ssize(question.options) : 1;
    longest = std::max(longest, bytes_of(question));
    bytes += bytes_of(question) + prompts * (std::ssize(question.instructions) + kFrame + repeated);
  }
  // A token for every two bytes, and each question is read on the empty state too.
  const Index tokens = shared_bytes(request) / 2 + bytes * settings.orders.value_or(1);
  return footprint_of_tokenizing(shared_bytes(request) + longest) +
         kPerToken * std::min(tokens, 2 * most_tokens);
}

}  // namespace sayso::server
