#include "engine/weights.h"

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "base/fail.h"
#include "base/system.h"

namespace sayso {
namespace fs = std::filesystem;

// Raise it whenever the same checkpoint would be packed into other bytes.
constexpr int kPackingVersion = 3;

EngineInfo describe_run(const Checkpoint& checkpoint, const EngineOptions& options) {
  EngineInfo info;
  info.fingerprint = checkpoint.fingerprint;
  info.architecture = checkpoint.architecture();
  info.precision = options.precision;
  info.isa = cpu::select_isa(options.isa).name;
  info.threads = options.threads > 0 ? options.threads : usable_cores();
  info.slice = options.slice > 0 ? options.slice : std::clamp(64 * info.threads, 256, 1024);
  return info;
}

Weights::Weights(const Checkpoint& checkpoint, const EngineOptions& options)
    : run_(describe_run(checkpoint, options)), notify_(options.notify) {
  // Or a first start would hold the whole checkpoint beside what it packs.
  const auto let_go = [files = checkpoint.files] {
    std::ranges::for_each(files, &StoredFile::let_go);
  };
  if (run_.precision == Precision::f32) {
    keep_mapped(checkpoint);
  } else if (options.keep_packed) {
    const fs::path folder =
        options.cache_dir.empty() ? user_cache_folder() / "sayso" : options.cache_dir;
    const std::size_t place = std::hash<std::string>()(fs::weakly_canonical(checkpoint.path));
    const fs::path file = folder / fmt::format("{:016x}-{}.weights", place, run_.isa);
    cache_ = WeightCache(file,
                         fmt::format("{} {} {}", kPackingVersion, run_.isa, checkpoint.fingerprint),
                         run_.threads);
    if (!cache_.empty()) return;
    cache_.after_fill = let_go;
    notify_(fmt::format("packing the weights, once, into {}", file.string()));
  }
  for (const auto& [name, tensor] : checkpoint.tensors) {
    const bool bound =
        name.ends_with("_min") || name.ends_with("_max");  // of a clamp, which may be open
    if (!bound) check_finite(tensor, run_.threads);
    let_go();
  }
}

std::unique_ptr<Backend> Weights::make_backend(int threads, Index max_rows) {
  const cpu::Options options{cpu::select_isa(run_.isa), threads, max_rows};
  return run_.precision == Precision::int8 ? cpu::make_int8_backend(options, cache_)
                                           : cpu::make_f32_backend(options);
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
        fmt::format("packed weights were not kept, so each start will be slow: {}", error.what()));
    return false;
  }
}

}  // namespace sayso
