#include "backend/cpu/isa.h"

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

#include "backend/cpu/onednn.h"
#include "base/fail.h"
#include "base/join.h"

namespace sayso::cpu {

#if defined(__x86_64__)

std::vector<Isa> available_isas() {
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                        __builtin_cpu_supports("bmi2");
  const bool has_avx512 = __builtin_cpu_supports("avx512vnni") &&
                          __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  std::vector<Isa> isas;
  if (has_avx512) {
    isas.push_back({"avx512-vnni", &avx512_vnni::kKernels});
    // oneDNN is the way to AMX's matrix units. Without them it is slower than our own kernel.
    const bool has_amx = __builtin_cpu_supports("amx-int8");
    isas.insert(has_amx ? isas.begin() : isas.end(), {"onednn", &onednn_kernels()});
  }
  if (has_avx2 && __builtin_cpu_supports("avxvnni"))
    isas.push_back({"avx-vnni", &avx_vnni::kKernels});
  if (has_avx2) isas.push_back({"avx2", &avx2::kKernels});
  if (__builtin_cpu_supports("sse4.2")) isas.push_back({"sse4", &sse4::kKernels});
  return isas;
}

#elif defined(__aarch64__)

std::vector<Isa> available_isas() {
  std::vector<Isa> isas;
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) isas.push_back({"neon-dot", &neon_dot::kKernels});
  isas.push_back({"neon", &neon::kKernels});
  return isas;
}

#else

// A browser that lacks the module's instructions cannot load it at all.
std::vector<Isa> available_isas() {
  return {{"wasm", &wasm::kKernels}};
}

#endif

Isa select_isa(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Isa& isa : available_isas()) {
    if (name == "auto" || name == isa.name) return isa;
    names.push_back(isa.name);
  }
  fail(ErrorCode::invalid, "the instruction set \"{}\" is not available; this processor has: {}",
       name, names.empty() ? "none that Sayso needs (SSE4.2 or later)" : join(names, ", "));
}

}  // namespace sayso::cpu
