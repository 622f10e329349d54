#pragma once

#include "cli/options.h"

namespace sayso::cli {

std::unique_ptr<Command> make_ask();
std::unique_ptr<Command> make_bench();
std::unique_ptr<Command> make_pull();

}  // namespace sayso::cli
