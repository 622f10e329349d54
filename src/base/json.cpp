#include "base/json.h"

#include <algorithm>
#include <vector>

#include "base/fail.h"
#include "base/files.h"

namespace sayso {
namespace {

// The library's own builder searches an ordered object for every key, which is quadratic.
class Builder final : public Json::json_sax_t {
 public:
  explicit Builder(const JsonLimits& limits) : limits_(limits) {}

  Json take() { return std::move(open_.front().values.front()); }

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string& text) override {
    return text.find_first_of(".eE") == std::string::npos ? add(text) : add(value);
  }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool key(std::string& name) override {
    open_.back().keys.push_back(std::move(name));
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_array() override { return add(close().values); }

  bool end_object() override {
    Container members = close();
    std::vector<std::string_view> sorted(members.keys.begin(), members.keys.end());
    std::sort(sorted.begin(), sorted.end());
    if (const auto twin = std::adjacent_find(sorted.begin(), sorted.end()); twin != sorted.end()) {
      fail(ErrorCode::invalid, "the key \"{:.200}\" occurs twice in one JSON object", *twin);
    }
    Json::object_t object;
    object.reserve(members.keys.size());
    for (std::size_t i = 0; i < members.keys.size(); ++i) {
      object.emplace_back(std::move(members.keys[i]), std::move(members.values[i]));
    }
    return add(std::move(object));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);  // the library's error number
    fail(ErrorCode::malformed, "not valid JSON: {:.300}",
         cause.substr(0, cause.find("; last read")));
  }

 private:
  struct Container {
    std::vector<std::string> keys;
    Json::array_t values;
  };

  bool add(Json value) {
    if (++count_ > limits_.values) {
      fail(ErrorCode::invalid, "the JSON holds more than {} values", limits_.values);
    }
    open_.back().values.push_back(std::move(value));
    return true;
  }

  bool open() {
    if (std::ssize(open_) > limits_.depth) {
      fail(ErrorCode::invalid, "the JSON is nested more than {} levels deep", limits_.depth);
    }
    open_.emplace_back();
    return true;
  }

  Container close() {
    Container container = std::move(open_.back());
    open_.pop_back();
    return container;
  }

  JsonLimits limits_;
  Index count_ = 0;
  std::vector<Container> open_ = std::vector<Container>(1);  // the first holds the root
};

}  // namespace

Json parse_json(std::string_view text, const JsonLimits& limits) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail(ErrorCode::malformed, "not valid JSON: the text is UTF-16; save it as UTF-8");
  }
  // The library takes a zero byte for the end of the text, and would drop what follows.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    fail(ErrorCode::malformed, "not valid JSON: byte {} is zero; JSON must be UTF-8 text",
         zero + 1);
  }
  Builder builder(limits);
  Json::sax_parse(text, &builder);
  return builder.take();
}

Json read_model_json(const std::filesystem::path& path) {
  try {
    Json value = parse_json(read_file(path));
    if (!value.is_object()) fail(ErrorCode::invalid, "not a JSON object");
    return value;
  } catch (const Error& error) {
    fail(ErrorCode::bad_model, "{}: {}", path.string(), error.what());
  }
}

const Json* find_member(const Json& object, std::string_view key) {
  const auto member = object.find(key);
  return member == object.end() || member->is_null() ? nullptr : &*member;
}

void append_member(Json& object, std::string key, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(std::move(key), std::move(value));
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace sayso
