#include "request/field.h"

#include <algorithm>
#include <format>

#include "base/join.h"
#include "sayso/error.h"
#include "text/unicode.h"

namespace sayso {
namespace {

// JSON on one line, spaced as people write it.
void write_inline(const Json& value, std::string& out) {
  if (!value.is_structured()) {
    out += to_text(value);
    return;
  }
  out += value.is_object() ? '{' : '[';
  for (auto item = value.begin(); item != value.end(); ++item) {
    if (item != value.begin()) out += ", ";
    if (value.is_object()) out += to_text(item.key()) + ": ";
    write_inline(*item, out);
  }
  out += value.is_object() ? '}' : ']';
}

// Whether at most `edits` insertions, deletions, substitutions or swaps turn one into the other.
bool within_edits(std::string_view a, std::string_view b, std::size_t edits) {
  const std::size_t same = std::ranges::mismatch(a, b).in1 - a.begin();
  a.remove_prefix(same);
  b.remove_prefix(same);
  if (a.empty() || b.empty()) return a.size() + b.size() <= edits;
  if (edits-- == 0) return false;
  const bool swapped = a.size() > 1 && b.size() > 1 && a[0] == b[1] && a[1] == b[0];
  return within_edits(a.substr(1), b, edits) || within_edits(a, b.substr(1), edits) ||
         within_edits(a.substr(swapped ? 2 : 1), b.substr(swapped ? 2 : 1), edits);
}

}  // namespace

// An object becomes a line per member. Only a member's first line starts at the margin, so no value
// can pose as another member.
std::string render_content(const Json& value) {
  if (value.is_string()) return value;
  std::string out;
  if (!value.is_object() || value.empty()) {
    write_inline(value, out);
    return out;
  }
  for (auto member = value.begin(); member != value.end(); ++member) {
    std::string line = member.key() + ": ";
    if (member->is_string()) {
      line += member->get_ref<const std::string&>();
    } else {
      write_inline(*member, line);
    }
    out += (out.empty() ? "" : "\n") + replace_all(line, "\n", "\n  ");
  }
  return out;
}

void Field::refuse(const std::string& problem, const std::string& kind) const {
  throw FieldError(location_, problem, kind);
}

Field Field::child(std::string_view key, const Json* value) const {
  Field field = *this;
  field.value_ = value;
  field.location_.emplace_back(key);
  return field;
}

const Json& Field::json() const {
  if (!present()) refuse(value_ == nullptr ? "is required" : "must not be null", "missing");
  return *value_;
}

const Json::object_t& Field::object() const {
  if (!json().is_object()) refuse("must be an object", "dict_type");
  return value_->get_ref<const Json::object_t&>();
}

Field Field::operator[](std::string_view key) const {
  const auto& all = object();
  const auto member =
      std::ranges::find(all, key, [](const auto& pair) { return std::string_view(pair.first); });
  return child(key, member == all.end() ? nullptr : &member->second);
}

void Field::check_size(Index least, Index most, std::string_view noun) const {
  const Index size = std::ssize(*value_);
  if (size >= least && size <= most) return;
  refuse(std::format("needs {} to {} {}, not {}", least, most, noun, size),
         size < least ? "too_short" : "too_long");
}

std::vector<Field> Field::members(Index least, Index most, std::string_view noun) const {
  const auto& all = object();
  check_size(least, most, noun);
  std::vector<Field> fields;
  for (const auto& [key, value] : all) fields.push_back(child(key, &value));
  return fields;
}

std::vector<Field> Field::items(Index least, Index most, std::string_view noun) const {
  if (!json().is_array()) refuse("must be an array", "list_type");
  check_size(least, most, noun);
  std::vector<Field> fields;
  for (const Json& item : *value_) fields.push_back(child(std::to_string(fields.size()), &item));
  return fields;
}

const std::string& Field::text() const {
  if (!json().is_string()) refuse("must be a string", "string_type");
  return value_->get_ref<const std::string&>();
}

bool Field::flag() const {
  if (!json().is_boolean()) refuse("must be true or false", "bool_type");
  return *value_;
}

Index Field::integer(Index least, Index most) const {
  if (!json().is_number_integer() || value_->get<double>() < static_cast<double>(least) ||
      value_->get<double>() > static_cast<double>(most)) {
    refuse(std::format("must be a whole number from {} to {}", least, most), "int_type");
  }
  return *value_;
}

double Field::number(double least, double most) const {
  if (!json().is_number() || *value_ < least || *value_ > most) {
    refuse(std::format("must be a number from {} to {}", least, most), "float_type");
  }
  return *value_;
}

Index Field::word(std::span<const std::string_view> words) const {
  const auto found = std::ranges::find(words, text());
  if (found == words.end()) {
    refuse(std::format("is \"{:.50}\", but must be one of {}", text(), join(words, ", ")), "enum");
  }
  return found - words.begin();
}

std::string Field::content() const {
  if (!json().is_string() && !value_->is_structured()) {
    refuse("must be a string, an object or an array", "content_type");
  }
  return render_content(*value_);
}

// A typo seldom hits the first letter, and other words often differ there: "borders", "tiles".
void Field::refuse_near_misses(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : object()) {
    if (value.is_null() || std::ranges::contains(keys, key)) continue;
    const std::string typed = ascii_lowered(trimmed(key));
    for (const std::string_view meant : keys) {
      if (typed.starts_with(meant.front()) && within_edits(typed, meant, meant.size() < 10 ? 1 : 2))
        child(key, &value)
            .refuse(std::format("is not a field; did you mean {}?", meant), "extra_forbidden");
    }
  }
}

void Field::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : object()) {
    if (std::ranges::find(keys, key) == keys.end() && !key.starts_with("x_")) {
      child(key, &value)
          .refuse(std::format("is not known here; the fields are {}", join(keys, ", ")),
                  "extra_forbidden");
    }
  }
}

}  // namespace sayso
