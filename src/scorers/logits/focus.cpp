#include "scorers/logits/focus.h"

#include <algorithm>
#include <charconv>
#include <format>
#include <set>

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
    if (at == 0 && !bracket) return std::nullopt;  // `0` alone is a number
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

// As far as the path leads.
std::vector<Step> follow(const Json& root, std::string_view path) {
  std::vector<Step> steps;
  for (std::size_t at = 0; at < path.size(); at = steps.back().end) {
    const std::optional<Step> step = next_step(at == 0 ? root : *steps.back().value, path, at);
    if (!step) break;
    steps.push_back(*step);
  }
  return steps;
}

// What numbered keys have in common, with a mark: "line_#" for "line_03". Empty for any other key.
std::string stem_of(std::string_view key) {
  const std::size_t digits = key.find_last_not_of("0123456789") + 1;
  return digits == key.size() ? "" : std::string(key.substr(0, digits)) + "#";
}

// Whether the step selects an element of a collection, and not a field of a record.
bool picks_item(const Step& step, const Json& root) {
  constexpr std::size_t kLargestRecord = 7;
  const Json& all = *step.container;
  if (all.is_array()) return true;
  if (const std::string stem = stem_of(step.key); !stem.empty()) {
    const auto is_alike = [&](const auto& member) { return stem_of(member.first) == stem; };
    return &all != &root ||
           std::ranges::count_if(all.get_ref<const Json::object_t&>(), is_alike) > 2;
  }
  // Many members of one type, under ids or file names.
  const bool is_id =
      step.value->is_structured() || step.key.find_first_of("./-0123456789") != std::string::npos;
  return &all != &root && all.size() > kLargestRecord && is_id &&
         std::all_of(all.begin(), all.end(),
                     [&](const Json& other) { return other.type() == step.value->type(); });
}

// Each is a container, and the stem of the keys that are its items. With no stem, all of them are.
using Collections = std::vector<std::pair<const Json*, std::string>>;

// The value without their items. Null if that leaves nothing.
Json without(const Json& value, const Collections& collections) {
  const auto is_item = [&](std::string_view key) {
    return std::ranges::any_of(collections, [&](const auto& one) {
      return one.first == &value && (one.second.empty() || one.second == stem_of(key));
    });
  };
  if (value.is_array() && is_item("")) return {};
  if (!value.is_object() || value.empty()) return value;
  Json rest;
  for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
    if (is_item(key)) continue;
    Json kept = without(member, collections);
    if (kept.is_null() && !member.is_null()) continue;
    if (rest.is_null()) rest = Json::object();
    append_member(rest, key, std::move(kept));
  }
  return rest;
}

constexpr std::size_t kMostPaths = 64;

// What stands between backticks, each once. It stops at one too many.
void add_paths(std::string_view words, std::vector<std::string_view>& paths) {
  for (take_until(words, '`'); words.contains('`') && paths.size() <= kMostPaths;
       take_until(words, '`')) {
    if (const std::string_view path = take_until(words, '`'); !std::ranges::contains(paths, path))
      paths.push_back(path);
  }
}

// A line for the item, or for each member of a small one.
void add_lines(std::string_view path, std::span<const Step> steps, Json& shown) {
  constexpr std::size_t kMostMembers = 32;
  const Json& item = *steps.front().value;
  const std::string name(path.substr(0, steps.front().end));
  const bool by_member = item.is_object() && !item.empty() && item.size() <= kMostMembers;
  if (!by_member) shown[name] = item;
  if (by_member) {
    for (const auto& [key, value] : item.items()) shown[std::format("{}.{}", name, key)] = value;
  }
  if (steps.size() > (by_member ? 2U : 1U)) shown[std::string(path)] = *steps.back().value;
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

std::optional<std::string> Focus::on(const Question& question, std::string_view instructions) {
  std::vector<std::string_view> paths;
  add_paths(question.instructions, paths);
  for (const Option& option : question.options) {
    add_paths(option.name, paths);
    add_paths(option.description, paths);
  }
  const std::size_t own_paths = paths.size();
  if (own_paths == 0) return std::nullopt;
  add_paths(instructions, paths);  // those are shown too, but start no focus
  if (paths.size() > kMostPaths) return std::nullopt;
  if (!json_) json_ = json_of(state_);

  Collections collections;
  std::set<const Json*> named;       // by paths that select no single element
  std::set<const Json*> containers;  // on the way to an item
  bool compares = has_any_of(question.instructions, recipe_.comparisons);
  Json shown = Json::object();
  for (std::size_t i = 0; i < paths.size() && (i < own_paths || !shown.empty()); ++i) {
    const std::vector<Step> steps = follow(*json_, paths[i]);
    if (steps.empty()) continue;
    if (steps.back().end < paths[i].size()) return std::nullopt;  // such as `docs[-1]`
    const auto item =
        std::ranges::find_if(steps, [&](const Step& s) { return picks_item(s, *json_); });
    if (item == steps.end()) {
      named.insert(steps.back().value);
      continue;
    }
    for (const Step& step : std::span(steps.begin(), item + 1)) containers.insert(step.container);
    collections.emplace_back(item->container, stem_of(item->key));
    compares |= item->value->is_number();  // which says little without the others
    add_lines(paths[i], {item, steps.end()}, shown);
  }
  if (shown.empty()) return std::nullopt;
  if (compares ||
      std::ranges::any_of(named, [&](const Json* one) { return containers.contains(one); }))
    collections.clear();
  if (rest_of_ != collections) {
    const Json rest = without(*json_, collections);
    rest_ = rest.is_null() ? "" : render_content(rest) + "\n";
    rest_of_ = std::move(collections);
  }
  return rest_ + render_content(shown);
}

}  // namespace sayso
