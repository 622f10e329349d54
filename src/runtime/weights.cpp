#include "runtime/weights.h"

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/cuda/cuda_backend.h"
#include "base/fail.h"
#include "base/system.h"
#include "runtime/device.h"

namespace sayso {
namespace fs = std::filesystem;

// Raise it whenever the same checkpoint would be packed into other bytes.
constexpr int kPackingVersion = 4;

EngineInfo describe_run(const Checkpoint& checkpoint, const EngineOptions& options) {
  EngineInfo info;
  info.fingerprint = checkpoint.fingerprint;
  info.architecture = checkpoint.architecture();
  info.precision = options.precision;
  info.gpu = choose_gpu(options);
  info.isa = cpu::select_isa(options.isa).name;
  info.threads = options.threads > 0 ? options.threads : usable_cores();
  const Index usual_slice = info.gpu.empty() ? std::clamp(64 * info.threads, 256, 1024) : 2048;
  info.slice = options.slice > 0 ? options.slice : usual_slice;
  return info;
}

Weights::Weights(const Checkpoint& checkpoint, const EngineOptions& options)
    : run_(describe_run(checkpoint, options)),
      device_memory_(options.device_memory),
      notify_(options.notify) {
  // Drops the checkpoint's pages, or a first start would hold them all beside the packed weights.
  const auto let_go = [files = checkpoint.files] {
    std::ranges::for_each(files, &StoredFile::let_go);
  };
  if (run_.precision == Precision::f32) {
    keep_mapped(checkpoint);
  } else if (options.keep_packed) {
    const fs::path folder =
        options.cache_dir.empty() ? user_cache_folder() / "sayso" : options.cache_dir;
    const std::size_t place = std::hash<std::string>()(fs::weakly_canonical(checkpoint.path));
    const std::string packing = run_.gpu.empty() ? run_.isa : "cuda";
    const fs::path file = folder / std::format("{:016x}-{}.weights", place, packing);
    cache_ =
        WeightCache(file, std::format("{} {} {}", kPackingVersion, packing, checkpoint.fingerprint),
                    run_.threads);
    if (!cache_.empty()) return;
    cache_.after_fill = let_go;
    notify_(std::format("packing the weights, once, into {}", file.string()));
  }
  for (const auto& [name, tensor] : checkpoint.tensors) {
    const bool bound =
        name.ends_with("_min") || name.ends_with("_max");  // clamp bounds may be infinite
    if (!bound) check_finite(tensor, run_.threads);
    let_go();
  }
}

std::unique_ptr<Backend> Weights::make_backend(int threads, Index max_rows) {
  const bool int8 = run_.precision == Precision::int8;
  const cpu::Options on_cpu{cpu::select_isa(run_.isa), threads, max_rows};
  std::unique_ptr<Backend> backend =
      !run_.gpu.empty()
          ? cuda::make_backend({threads, max_rows, device_memory_}, int8 ? &cache_ : nullptr)
      : int8 ? cpu::make_int8_backend(on_cpu, cache_)
             : cpu::make_f32_backend(on_cpu);
  backends_.push_back(backend.get());
  return backend;
}

void Weights::upload_weights() {
  Index left = 0;
  for (Backend* backend : std::exchange(backends_, {})) left += backend->upload_weights();
  if (left == 0) return;
  notify_(std::format(
      "{} MiB of weights do not fit on the GPU and come from the host's memory, which is slower",
      ceil_div(left, 1 << 20)));
}

Index Weights::mapped_bytes() const {
  Index bytes = 0;
  for (const StoredFile& file : files_) bytes += file.size();
  return bytes;
}

bool Weights::save() {
  std::exchange(cache_.after_fill, [] {})();
  try {
    return cache_.save();
  } catch (const Error& error) {
    notify_(
        std::format("packed weights were not kept, so each start will be slow: {}", error.what()));
    return false;
  }
}

}  // namespace sayso
