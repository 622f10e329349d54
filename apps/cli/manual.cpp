#include "cli/manual.h"

#include <format>

#include "text/unicode.h"

namespace sayso::cli {
namespace {

std::string roff(std::string_view text) {
  return "\\&" + replace_all(replace_all(text, "\\", "\\e"), "-", "\\-") + "\n";
}

}  // namespace

std::string man_page(const std::vector<std::unique_ptr<Command>>& commands) {
  std::string page = R"(.TH SAYSO 1 "" "sayso )" SAYSO_VERSION R"("
.SH NAME
sayso \- answer typed questions with a language model's probabilities
.SH SYNOPSIS
.B sayso
.I COMMAND
[\fIOPTION\fR]...
.SH DESCRIPTION
Every option can also come from a variable such as SAYSO_MODEL, or from a TOML file that
.B \-\-config
or SAYSO_CONFIG names. The manual is in /usr/share/doc/sayso.
)";
  for (const auto& command : commands) {
    page += std::format(".SH \"sayso {}\"\n{}", command->name, roff(command->summary));
    for (const Options::Option& option : command->options.all()) {
      const std::string flag =
          option.kind == Options::Kind::positional ? "" : "--" + option.name() + " ";
      page += ".TP\n.B " + roff(flag + option.placeholder) + roff(option.help);
    }
  }
  return page;
}

// An option with a choice of words offers those, and any other argument is a file.
std::string bash_completion(const std::vector<std::unique_ptr<Command>>& commands) {
  std::string names;
  std::string cases;
  for (const auto& command : commands) {
    names += command->name + " ";
    std::string flags = "--help --config";
    for (const Options::Option& option : command->options.all()) {
      if (option.kind == Options::Kind::positional) continue;
      flags += " --" + option.name();
      if (!option.placeholder.contains('|')) continue;
      cases += std::format("    '{} --{} '*) words='{}' ;;\n", command->name, option.name(),
                           replace_all(option.placeholder, "|", " "));
    }
    cases += std::format("    '{} '*' -'*) words='{}' ;;\n", command->name, flags);
  }
  return std::format(R"sh(_sayso() {{
  local words=
  case "${{COMP_WORDS[1]}} $3 $2" in
{}  esac
  ((COMP_CWORD == 1)) && words='{}--help --version'
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -o default -F _sayso sayso
)sh",
                     cases, names);
}

}  // namespace sayso::cli
