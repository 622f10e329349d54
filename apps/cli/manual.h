#pragma once

#include "frontend/options.h"

// What packages install beside the program, written from the options themselves.
namespace sayso::cli {

std::string man_page(const std::vector<std::unique_ptr<Command>>& commands);
std::string bash_completion(const std::vector<std::unique_ptr<Command>>& commands);

}  // namespace sayso::cli
