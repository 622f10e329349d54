#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"

namespace sayso {

// Limits for JSON that a caller sends.
inline constexpr JsonLimits kRequestLimits = {.values = Index{1} << 20};

// A place in a caller's JSON. Whatever is wrong there becomes a FieldError that names the place.
class Field {
 public:
  explicit Field(const Json& root) : value_(&root) {}

  // Null counts as absent.
  [[nodiscard]] bool present() const { return value_ != nullptr && !value_->is_null(); }
  explicit operator bool() const { return present(); }

  // These all throw if the field is absent, or of another type.
  [[nodiscard]] const Json& json() const;
  [[nodiscard]] Field operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Field> members(Index least, Index most, std::string_view noun) const;
  [[nodiscard]] std::vector<Field> items(Index least, Index most, std::string_view noun) const;
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] bool flag() const;
  [[nodiscard]] Index integer(Index least, Index most) const;
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] Index word(std::span<const std::string_view> words) const;  // its index
  // Text, or an object or array written out for the model to read.
  [[nodiscard]] std::string content() const;
  [[nodiscard]] std::string content_or_empty() const { return present() ? content() : ""; }

  // Refuses an object with any other key, which is most likely a misspelling.
  void allow_only(std::initializer_list<std::string_view> keys) const;

  // Refuses an object with a key that is almost one of these. Any others pass.
  void refuse_near_misses(std::initializer_list<std::string_view> keys) const;

  [[nodiscard]] const std::string& key() const { return location_.back(); }
  // The same value, with one more step in its location.
  [[nodiscard]] Field tagged(std::string_view tag) const { return child(tag, value_); }
  [[noreturn]] void refuse(const std::string& problem,
                           const std::string& kind = "value_error") const;

 private:
  [[nodiscard]] Field child(std::string_view key, const Json* value) const;
  [[nodiscard]] const Json::object_t& object() const;
  void check_size(Index least, Index most, std::string_view noun) const;

  const Json* value_;
  std::vector<std::string> location_;
};

// Structured content as a model reads it.
std::string render_content(const Json& value);

}  // namespace sayso
