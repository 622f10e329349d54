#pragma once

#include "frontend/options.h"

namespace sayso::cli {

// Sets the options of the command that the arguments name, and returns it. Returns nullptr after
// printing help or the version.
Command* parse_command_line(const std::vector<std::unique_ptr<Command>>& commands,
                            std::string (*version)(), int argc, char** argv);

}  // namespace sayso::cli
