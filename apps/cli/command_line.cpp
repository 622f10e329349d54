#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <print>
#include <set>

#include "base/fail.h"
#include "base/system.h"
#include "cli/config_file.h"
#include "cli/manual.h"

namespace sayso::cli {
namespace {
using Kind = Options::Kind;

std::string variable_of(const Options::Option& option) {
  std::string variable = "SAYSO_";
  for (const unsigned char c : option.name()) {
    variable += static_cast<char>(c == '-' ? '_' : std::toupper(c));
  }
  return variable;
}

const CLI::Option* declare(CLI::App& app, const Options::Option& option) {
  const std::string names = "--" + CLI::detail::find_and_replace(option.names, ",", ",--");
  if (option.kind == Kind::flag) return app.add_flag(names, option.help)->group(option.group);
  CLI::Option* added =
      app.add_option(option.kind == Kind::positional ? option.names : names, option.help);
  if (option.repeats) added->take_all();
  if (option.repeats && option.kind == Kind::positional) added->expected(-1)->allow_extra_args();
  return added->type_name(option.placeholder)->group(option.group);
}

// One file may serve several commands, but a key that none of them knows is a mistake.
void check_keys(const Config& config, const std::vector<std::unique_ptr<Command>>& commands) {
  std::set<std::string> known;
  for (const auto& command : commands) {
    for (const Options::Option& option : command->options.all()) {
      known.insert({option.name(), command->name + "." + option.name()});
    }
  }
  for (const auto& [key, values] : config) {
    if (!known.contains(key)) {
      fail(ErrorCode::invalid, "the config file sets {}, which is not an option", key);
    }
  }
}

void apply(const Options::Option& option, const CLI::Option& parsed, const Config& config,
           const std::string& command) {
  std::string source = "--" + option.name();
  std::vector<std::string> values = parsed.results();
  // Kubernetes sets SAYSO_PORT=tcp://... in every pod beside a service that is named sayso.
  const char* variable = std::getenv(variable_of(option).c_str());
  if (values.empty() && variable != nullptr && option.kind != Kind::positional &&
      (*variable != '\0' || option.kind == Kind::secret) &&
      !std::string_view(variable).starts_with("tcp://")) {
    source = variable_of(option);
    values = {variable};
  }
  for (const std::string& key : {command + "." + option.name(), option.name()}) {
    if (values.empty() && config.contains(key)) {
      source = key + " in the config file";
      values = config.at(key);
    }
  }
  try {
    if (values.size() > 1 && !option.repeats) {
      fail(ErrorCode::invalid, "takes one value, not {}", values.size());
    }
    for (const std::string& value : values) option.set(value);
  } catch (const Error& error) {
    fail(ErrorCode::invalid, "{}: {}", source, error.what());
  }
}

}  // namespace

Command* parse_command_line(const std::vector<std::unique_ptr<Command>>& commands,
                            std::string (*version)(), int argc, char** argv) {
  CLI::App app("Sayso answers typed questions about a state with a language model's probabilities.",
               "sayso");
  app.set_version_flag("--version", std::function(version));
  const auto add_printing = [&](const std::string& flag, auto write, const std::string& help) {
    app.add_flag_callback(
        flag, [&commands, write] { throw CLI::CallForVersion(write(commands), 0); }, help);
  };
  add_printing("--man-page", man_page, "Print the manual page and exit");
  add_printing("--bash-completion", bash_completion, "Print the script for bash and exit");
  app.footer(
      "Every option can also come from a variable such as SAYSO_MODEL, or from a --config file.");
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  std::string config_path = environment("SAYSO_CONFIG").value_or("");
  app.add_option("--config", config_path, "A TOML file of options")->type_name("FILE");
  std::map<const Options::Option*, const CLI::Option*> declared;
  for (const auto& command : commands) {
    CLI::App& sub = *app.add_subcommand(command->name, command->summary);
    sub.add_option("--config", config_path, "A TOML file of options")->type_name("FILE");
    for (const Options::Option& option : command->options.all()) {
      declared[&option] = declare(sub, option);
    }
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    fail(ErrorCode::invalid, "{} (see --help)", error.what());
  }
  for (const auto& command : commands) {
    if (!app.got_subcommand(command->name)) continue;
    const Config config = config_path.empty() ? Config() : read_config(config_path);
    check_keys(config, commands);
    for (const Options::Option& option : command->options.all()) {
      apply(option, *declared[&option], config, command->name);
    }
    command->config_path = config_path;
    return command.get();
  }
  std::print("{}", app.help());
  return nullptr;
}

}  // namespace sayso::cli
