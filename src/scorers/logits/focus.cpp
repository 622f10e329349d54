#include "scorers/logits/focus.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <ranges>

#include "request/field.h"
#include "sayso/error.h"
#include "text/unicode.h"

namespace sayso {
namespace {

// One step of a path: from a container to one of its members.
struct Step {
  const Json* container;
  std::string_view key;  // empty in an array
  const Json* value;
  std::size_t end;  // in the path
};

// Keys may have dots and brackets of their own, so the longest that fits is taken.
std::optional<Step> next_step(const Json& container, std::string_view path, std::size_t at) {
  const bool bracket = path[at] == '[';
  const std::size_t quote = bracket && path.find_first_of("\"'", at) == at + 1 ? 1 : 0;
  const std::size_t start = at + quote + (bracket || (at > 0 && path[at] == '.') ? 1 : 0);
  const std::string_view rest = path.substr(start);
  const auto step = [&](std::string_view key, std::size_t size,
                        const Json& value) -> std::optional<Step> {
    const std::size_t end = start + size + quote + (bracket ? 1 : 0);
    if (end > path.size() || (bracket && path[end - 1] != ']')) return std::nullopt;
    if (end < path.size() && path[end] != '.' && path[end] != '[') return std::nullopt;
    return Step{&container, key, &value, end};
  };
  if (container.is_array()) {
    std::size_t index = SIZE_MAX;
    const char* end = std::from_chars(rest.data(), rest.data() + rest.size(), index).ptr;
    return index < container.size() ? step("", end - rest.data(), container[index]) : std::nullopt;
  }
  std::optional<Step> best;
  if (!container.is_object()) return best;
  for (const auto& [key, value] : container.get_ref<const Json::object_t&>()) {
    if (key.empty() || !rest.starts_with(key) || (best && key.size() < best->key.size())) continue;
    if (const std::optional<Step> found = step(key, key.size(), value)) best = found;
  }
  return best;
}

// Empty unless the whole path leads somewhere.
std::vector<Step> follow(const Json& root, std::string_view path) {
  std::vector<Step> steps;
  for (std::size_t at = 0; at < path.size(); at = steps.back().end) {
    const std::optional<Step> step = next_step(at == 0 ? root : *steps.back().value, path, at);
    if (!step) return {};
    steps.push_back(*step);
  }
  return steps;
}

// What numbered keys have in common: "line_" for "line_03". Nothing for any other key.
std::optional<std::string_view> stem_of(std::string_view key) {
  const std::size_t digit = key.find_first_of("0123456789");
  return digit == std::string_view::npos ? std::nullopt : std::optional(key.substr(0, digit));
}

// Whether the step picks an item among its like, and not a field of a record.
bool picks_item(const Step& step, const Json& root) {
  constexpr std::size_t kLargestRecord = 7;
  const Json& all = *step.container;
  if (all.is_array() || stem_of(step.key)) return true;
  return &all != &root && all.size() > kLargestRecord &&
         std::all_of(all.begin(), all.end(),
                     [&](const Json& other) { return other.type() == step.value->type(); });
}

// The value without the items of these steps, nor their like. Null if that leaves nothing.
Json without(const Json& value, std::span<const Step> items) {
  const auto is_gone = [&](std::string_view key) {
    return std::ranges::any_of(items, [&](const Step& item) {
      return item.container == &value && (!stem_of(item.key) || stem_of(item.key) == stem_of(key));
    });
  };
  if (value.is_array() && is_gone("")) return {};
  if (!value.is_object() || value.empty()) return value;
  Json rest;
  for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
    if (is_gone(key)) continue;
    Json kept = without(member, items);
    if (kept.is_null() && !member.is_null()) continue;
    if (rest.is_null()) rest = Json::object();
    append_member(rest, key, std::move(kept));
  }
  return rest;
}

// A C++ caller, or an asset, may have changed the text since it was made from the JSON.
Json json_of(const State& state) {
  try {
    if (state.json.empty()) return parse_json(state.text, kRequestLimits);
    Json json = parse_json(state.json, kRequestLimits);
    return render_content(json) == state.text ? json : Json();
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

std::optional<std::string> Focus::on(std::string_view words) {
  if (!words.contains('`')) return std::nullopt;
  if (!json_) json_ = json_of(state_);
  std::vector<Step> items;
  std::vector<const Json*> wholes;  // that are named, and are no item
  Json shown = Json::object();
  for (take_until(words, '`'); words.contains('`'); take_until(words, '`')) {
    const std::string_view path = take_until(words, '`');
    const std::vector<Step> steps = follow(*json_, path);
    const auto item =
        std::ranges::find_if(steps, [&](const Step& s) { return picks_item(s, *json_); });
    if (item == steps.end()) {
      if (!steps.empty()) wholes.push_back(steps.back().value);
      continue;
    }
    items.push_back(*item);
    const std::string name(path.substr(0, item->end));
    if (item->value->is_object() && !item->value->empty()) {
      for (const auto& [key, value] : item->value->items()) shown[name + "." + key] = value;
    } else {
      shown[name] = *item->value;
    }
    if (steps.end() - item > (item->value->is_object() ? 2 : 1))
      shown[std::string(path)] = *steps.back().value;
  }
  if (items.empty()) return std::nullopt;
  // A question that also names an item's whole collection compares the two.
  const auto loses_items = [&](const Json* whole) { return without(*whole, items) != *whole; };
  const Json rest = std::ranges::any_of(wholes, loses_items) ? *json_ : without(*json_, items);
  return (rest.is_null() ? "" : render_content(rest) + "\n") + render_content(shown);
}

}  // namespace sayso
