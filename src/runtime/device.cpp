#include "runtime/device.h"

#include <map>
#include <mutex>

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_backend.h"
#include "backend/cuda/gpu.h"
#include "backend/cuda/self_check.h"
#include "base/fail.h"

namespace sayso {
namespace {

std::string find_fault(bool int8) {
  WeightCache cache;
  const cuda::Options options{.threads = 1, .max_rows = cuda::kSelfCheckRows, .streams_all = true};
  return cuda::self_check(
      *cuda::make_backend(options, int8 ? &cache : nullptr), int8,
      *cpu::make_f32_backend({cpu::select_isa("auto"), 1, cuda::kSelfCheckRows}));
}

}  // namespace

std::string choose_gpu(const EngineOptions& options) {
  if (options.device == Device::cpu || (options.device == Device::automatic && !cuda::has_gpu()))
    return {};
  static std::mutex mutex;
  static std::string name;
  static bool passed_over = false;
  static std::map<Precision, std::string> faults;
  const std::scoped_lock lock(mutex);
  if (options.device == Device::automatic && passed_over) return {};
  try {
    if (name.empty()) name = cuda::open_gpu()->name();
    if (!faults.contains(options.precision))
      faults.emplace(options.precision, find_fault(options.precision == Precision::int8));
  } catch (const Error& error) {
    if (options.device == Device::cuda) throw;
    passed_over = true;
    options.notify(
        std::format("running on the CPU, since the GPU cannot be used: {}", error.what()));
    return {};
  }
  if (const std::string& fault = faults.at(options.precision); !fault.empty())
    fail(ErrorCode::unavailable, "the {} failed its self-check: {}. Use `device` cpu", name, fault);
  return name;
}

}  // namespace sayso
