#include "rows/columns.h"

#include <algorithm>
#include <format>

#include "base/fail.h"
#include "request/field.h"
#include "request/labels.h"
#include "request/state.h"
#include "text/unicode.h"

namespace sayso {
namespace {

constexpr std::string_view kStateNames[] = {"state", "context", "text"};

std::string names_in(const Json& row) {
  std::string names;
  for (const auto& [name, value] : row.items())
    names += std::format("{}\"{:.50}\"", names.empty() ? "" : ", ", name);
  return std::format("{:.500}", names);
}

[[noreturn]] void fail_unclear(const Json& row) {
  fail(ErrorCode::invalid,
       "it is not clear which of {} is the state; name it with `column`, or several",
       names_in(row));
}

}  // namespace

Members::Members(const Json& row) : by_name_(row.size()) {
  for (const auto& [name, value] : row.get_ref<const Json::object_t&>()) by_name_[name] = &value;
}

const Json* Members::exactly(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : nullptr;
}

const Json* Members::find(std::string_view name) const {
  if (const Json* exact = exactly(name); exact != nullptr && !exact->is_null()) return exact;
  if (by_likeness_.empty()) {
    for (const auto& [other, value] : by_name_) by_likeness_.emplace(comparable(other), value);
  }
  const Json* found = nullptr;
  for (auto [like, end] = by_likeness_.equal_range(comparable(name)); like != end; ++like) {
    if (like->second->is_null()) continue;
    if (found != nullptr) fail(ErrorCode::invalid, "several columns are named like \"{}\"", name);
    found = like->second;
  }
  return found;
}

Columns::Columns(std::vector<std::string> state, std::span<const Question> questions)
    : state_(std::move(state)),
      other_names_{"id", "family", "group_id", "expected", "expected_labels"} {
  for (const Question& question : questions) {
    other_names_.push_back(comparable(question.id));
    for (Index i = 0;
         question.type == QuestionType::independent && i < std::ssize(question.options); ++i) {
      other_names_.push_back(comparable(decision_name(question, i)));
    }
  }
  std::ranges::sort(other_names_);
  for (const std::string& name : state_) state_names_.push_back(comparable(name));
  if (state_.empty()) state_names_.assign(std::begin(kStateNames), std::end(kStateNames));
}

bool Columns::names_state(std::string_view cell) const {
  return is_utf8(cell) && std::ranges::count(state_names_, comparable(cell)) > 0;
}

bool Columns::is_known(std::string_view cell) const {
  return names_state(cell) ||
         (is_utf8(cell) && std::ranges::binary_search(other_names_, comparable(cell)));
}

Json Columns::find_state(const Json& row) const {
  if (!state_.empty()) {
    const Members members(row);
    Json parts = Json::object();
    for (const std::string& name : state_) {
      const Json* value = members.find(name);
      if (value == nullptr)
        fail(ErrorCode::invalid, "there is no \"{}\" among {}", name, names_in(row));
      if (state_.size() == 1) return *value;
      parts[name] = *value;
    }
    return parts;
  }

  std::vector<const Json*> named;
  std::vector<const Json*> others;
  for (auto member = row.begin(); member != row.end(); ++member) {
    if (names_state(member.key())) {
      named.push_back(&*member);
    } else if (named.empty() && !is_known(member.key())) {
      others.push_back(&*member);
    }
  }
  const auto& likely = named.empty() ? others : named;
  if (likely.size() != 1) fail_unclear(row);
  return *likely.front();
}

State Columns::state_of(const Json& row) const {
  const Json value = find_state(row);
  // A number is what it would be in a table's cell.
  State state = value.is_number() || value.is_boolean() ? State{to_text(value)}
                : value.is_null()                       ? State()
                                                        : read_state(Field(value));
  if (shape_of(state) == kBlankShape) fail(ErrorCode::invalid, "the state is empty");
  return state;
}

// In a table of tickets or addresses, "state" is not the text, and another column has far more.
void Columns::check_sample(const Json& sample) const {
  const std::size_t length = render_content(find_state(sample)).size();
  if (named() || Members(sample).find("text") != nullptr) return;
  for (const auto& [name, cells] : sample.items()) {
    if (!is_known(name) && cells.get_ref<const std::string&>().size() > 2 * length)
      fail_unclear(sample);
  }
}

}  // namespace sayso
