#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/types.h"

namespace sayso {

// Each of these throws an error that says what it expected.
Index parse_integer(const std::string& text, Index least, Index most);
double parse_number(const std::string& text, double least, double most);
Index parse_size(const std::string& text);  // bytes, such as 512MiB or 2G
bool parse_flag(const std::string& text);

// What one command accepts. An option takes its value from the first of: the command line, the
// variable SAYSO_ITS_NAME, the config file's table for the command, and the config file's top
// level.
class Options {
 public:
  // An empty environment variable counts as unset, except for a secret.
  enum class Kind { value, secret, list, flag, positional };
  struct Option {
    std::string names;  // without dashes; "a,b" makes b another name for a
    Kind kind;
    std::string placeholder;
    std::string help;
    std::string group;
    std::function<void(const std::string&)> set;
    bool repeats = kind == Kind::list;

    [[nodiscard]] std::string name() const { return names.substr(0, names.find(',')); }
  };

  // Options that are added from here on are listed under this heading.
  void group(std::string heading) { group_ = std::move(heading); }

  void add(std::string names, Kind kind, std::string placeholder, std::string help,
           std::function<void(const std::string&)> set) {
    all_.push_back(
        {std::move(names), kind, std::move(placeholder), std::move(help), group_, std::move(set)});
  }

  template <class Text>
  void text(const std::string& names, const std::string& placeholder, Text& target,
            const std::string& help) {
    add(names, Kind::value, placeholder, help,
        [&target](const std::string& value) { target = value; });
  }
  void list(const std::string& names, const std::string& placeholder,
            std::vector<std::string>& target, const std::string& help) {
    add(names, Kind::list, placeholder, help,
        [&target](const std::string& value) { target.push_back(value); });
  }
  void positional(const std::string& name, const std::string& placeholder, std::string& target,
                  const std::string& help) {
    add(name, Kind::positional, placeholder, help,
        [&target](const std::string& value) { target = value; });
  }
  void positionals(const std::string& name, const std::string& placeholder,
                   std::vector<std::string>& target, const std::string& help) {
    add(name, Kind::positional, placeholder, help,
        [&target](const std::string& value) { target.push_back(value); });
    all_.back().repeats = true;
  }
  void flag(const std::string& names, bool& target, const std::string& help) {
    add(names, Kind::flag, "", help,
        [&target](const std::string& value) { target = parse_flag(value); });
  }
  template <class Integer>
  void integer(const std::string& names, Integer& target, Index least, Index most,
               const std::string& help) {
    add(names, Kind::value, "N", help, [&target, least, most](const std::string& value) {
      target = static_cast<Integer>(parse_integer(value, least, most));
    });
  }
  template <class Number>
  void number(const std::string& names, Number& target, double least, double most,
              const std::string& help) {
    add(names, Kind::value, "X", help, [&target, least, most](const std::string& value) {
      target = parse_number(value, least, most);
    });
  }
  void size(const std::string& names, Index& target, const std::string& help) {
    add(names, Kind::value, "SIZE", help,
        [&target](const std::string& value) { target = parse_size(value); });
  }
  // `words` are the enumerators' names, in order.
  template <class Enum, class Target>
  void choice(const std::string& names, Target& target, std::span<const std::string_view> words,
              const std::string& help) {
    add(names, Kind::value, join_words(words), help, [&target, words](const std::string& value) {
      target = static_cast<Enum>(parse_word(value, words));
    });
  }

  [[nodiscard]] const std::vector<Option>& all() const { return all_; }

 private:
  static std::string join_words(std::span<const std::string_view> words);
  static Index parse_word(const std::string& text, std::span<const std::string_view> words);

  std::string group_ = "Options";
  std::vector<Option> all_;
};

class Command {
 public:
  Command(std::string its_name, std::string its_summary)
      : name(std::move(its_name)), summary(std::move(its_summary)) {}
  Command(const Command&) = delete;  // the options point into it
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual int run() = 0;  // returns the exit code

  // Throws if an output is the config file or one of these inputs.
  void protect(const std::vector<std::filesystem::path>& inputs,
               const std::filesystem::path& output) const;

  std::string config_path;
  std::string name;
  std::string summary;
  Options options;
};

}  // namespace sayso
