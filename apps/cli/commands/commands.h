#pragma once

#include "frontend/options.h"

namespace sayso::cli {

std::unique_ptr<Command> make_ask();
std::unique_ptr<Command> make_batch();
std::unique_ptr<Command> make_bench();
std::unique_ptr<Command> make_eval();
std::unique_ptr<Command> make_fit();
std::unique_ptr<Command> make_pull();
std::unique_ptr<Command> make_serve();

}  // namespace sayso::cli
