#pragma once

#include <string_view>
#include <vector>

#include "backend/cpu/kernels/kernels.h"

namespace sayso::cpu {

struct Isa {
  std::string_view name;
  const Kernels* kernels;
};

// The instruction sets that this processor can run, fastest first.
std::vector<Isa> available_isas();

// The fastest for "auto", else the one named. Throws if the processor lacks it.
Isa select_isa(std::string_view name);

}  // namespace sayso::cpu
