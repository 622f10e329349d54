
#include <format>

#include "backend/cpu/isa.h"
#include "base/fail.h"
#include "base/files.h"
#include "base/join.h"
#include "base/system.h"
#include "cli/command_line.h"
#include "cli/commands/commands.h"
#include "frontend/terminal.h"
#include "sayso/error.h"

namespace sayso::cli {
namespace {

int exit_code(ErrorCode code) {
  switch (code) {
    case ErrorCode::malformed:
    case ErrorCode::invalid:
    case ErrorCode::too_many_tokens:
    case ErrorCode::unavailable:
    case ErrorCode::failed:
      return 2;
    case ErrorCode::not_found:
    case ErrorCode::bad_model:
      return 3;
    case ErrorCode::io:
    case ErrorCode::cancelled:
      return 4;
  }
  return 1;
}

std::string version() {
  std::vector<std::string_view> isas;
  for (const cpu::Isa& isa : cpu::available_isas()) isas.push_back(isa.name);
  return std::format("sayso {}\ninstruction set: {} (available: {})\nusable cores: {}",
                     SAYSO_VERSION, cpu::select_isa(environment("SAYSO_ISA").value_or("auto")).name,
                     join(isas, ", "), usable_cores());
}

int run(int argc, char** argv) {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make :
       {make_ask, make_serve, make_batch, make_eval, make_fit, make_bench, make_pull}) {
    commands.push_back(make());
  }
  Command* command = parse_command_line(commands, version, argc, argv);
  return command != nullptr ? command->run() : 0;
}

}  // namespace
}  // namespace sayso::cli

int main(int argc, char** argv) {
  sayso::reserve_standard_streams();
  sayso::spell_options_as_flags();
  try {
    return sayso::cli::run(argc, argv);
  } catch (const sayso::Error& error) {
    sayso::notify(error.what());
    return sayso::cli::exit_code(error.code());
  } catch (const std::exception& error) {
    sayso::notify(error.what());
    return 1;
  }
}
