#include "rows/columns.h"

#include <algorithm>
#include <format>

#include "base/fail.h"
#include "decision/field.h"
#include "decision/labels.h"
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
       "it is not clear which of {} is the state; name it with --column, or several",
       names_in(row));
}

std::string content_of(const Json& value) {
  if (!value.is_string() && !value.is_structured()) {
    fail(ErrorCode::invalid, "the state must be a string, an object or an array");
  }
  return render_content(value);
}

}  // namespace

const Json* find_column(const Json& row, std::string_view name) {
  if (const Json* exact = find_member(row, name)) return exact;
  const std::string wanted = comparable(name);
  const Json* found = nullptr;
  for (auto member = row.begin(); member != row.end(); ++member) {
    if (member->is_null() || comparable(member.key()) != wanted) continue;
    if (found != nullptr) fail(ErrorCode::invalid, "several columns are named like \"{}\"", name);
    found = &*member;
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

std::string Columns::state_of(const Json& row) const {
  if (!state_.empty()) {
    Json parts = Json::object();
    for (const std::string& name : state_) {
      const Json* value = find_column(row, name);
      if (value == nullptr)
        fail(ErrorCode::invalid, "there is no \"{}\" among {}", name, names_in(row));
      if (state_.size() == 1) return content_of(*value);
      parts[name] = *value;
    }
    return render_content(parts);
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
  return content_of(*likely.front());
}

// In a table of tickets or addresses, "state" is not the text, and another column has far more.
void Columns::check_table(const Json& sample) const {
  const std::size_t length = state_of(sample).size();
  if (named() || find_column(sample, "text") != nullptr) return;
  for (const auto& [name, cells] : sample.items()) {
    if (!is_known(name) && cells.get_ref<const std::string&>().size() > 2 * length)
      fail_unclear(sample);
  }
}

}  // namespace sayso
