#include "request/state.h"

#include <algorithm>

#include "base/hash.h"
#include "text/unicode.h"

namespace sayso {
namespace {

// Whether it has no number, no flag and no text but blanks.
bool says_nothing(const Json& value) {
  if (value.is_string()) return is_only_spaces(value.get_ref<const std::string&>());
  return value.is_null() ||
         (value.is_structured() && std::all_of(value.begin(), value.end(), says_nothing));
}

// Down through objects within it. Order and letter case do not count.
void hash_names(const Json& object, Hasher& hasher) {
  std::vector<std::pair<std::string, const Json*>> members;
  for (const auto& [name, value] : object.get_ref<const Json::object_t&>())
    members.emplace_back(ascii_lowered(name), &value);
  std::ranges::sort(members);
  for (const auto& [name, value] : members) {
    hasher.add(to_text(name)).add(value->is_array() ? "[" : "{");
    if (value->is_object()) hash_names(*value, hasher);
    hasher.add("}");
  }
}

// The heading, and then the quote that would open a file's name.
bool poses_as_heading(std::string_view line) {
  line = trimmed(line);
  if (ascii_lowered(line.substr(0, kAttachmentHeading.size())) != ascii_lowered(kAttachmentHeading))
    return false;
  const std::string_view next = first_character(trimmed(line.substr(kAttachmentHeading.size())));
  return std::ranges::contains(std::array<std::string_view, 4>{"\"", "'", "\u201C", "\u2018"},
                               next);
}

}  // namespace

State read_state(const Field& field) {
  State state{field.content()};
  const Json& value = field.json();
  if (value.is_string()) return state;
  state.json = to_text(value);
  if (says_nothing(value)) {
    state.shape = kBlankShape;
  } else if (value.is_array()) {
    state.shape = "array";
  } else {
    Hasher hasher;
    hash_names(value, hasher);
    state.shape = "object " + hasher.digest();
  }
  return state;
}

std::string shape_of(const State& state) {
  if (!state.shape.empty()) return state.shape;
  if (is_only_spaces(state.text)) return std::string(kBlankShape);
  const char first = trimmed(state.text).front();
  return (first == '{' || first == '[') && Json::accept(state.text) ? "json" : "text";
}

std::string with_attached(std::string_view state, std::string_view attached) {
  std::string text;
  text.reserve(state.size() + 2 + attached.size());
  while (!state.empty()) {
    const std::size_t end =
        std::ranges::find_if(state, [](char c) { return c >= '\n' && c <= '\r'; }) - state.begin();
    const std::string_view line = state.substr(0, end + 1);
    text.append(poses_as_heading(line) ? "> " : "").append(line);
    state.remove_prefix(line.size());
  }
  return text.append(text.empty() || attached.empty() ? "" : "\n\n").append(attached);
}

}  // namespace sayso
