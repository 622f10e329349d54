#include "wasm/room.h"

#include "backend/cpu/cpu_backend.h"
#include "base/fail.h"
#include "base/system.h"
#include "models/model.h"

namespace sayso::wasm {
namespace {

// Pieces of the files, the float32 run of the fixed text, activations. A 1.7B model takes 0.7 GiB.
constexpr Index kWorkingBytes = 1 << 30;
constexpr Index kLeastCache = 256 << 20;

Index packed_bytes(const Checkpoint& checkpoint) {
  std::map<std::string, Index> blocks;  // tied tables share one
  WeightCache cache;
  cache.only_note = [&](std::string_view name, Index size) { blocks.emplace(name, size); };
  load_model(checkpoint, *cpu::make_int8_backend({cpu::select_isa("auto"), 1, 1}, cache));
  Index total = 0;
  for (const auto& [name, size] : blocks) total += size;
  return total;
}

double gibibytes(Index bytes) {
  return static_cast<double>(bytes) / (1 << 30);
}

}  // namespace

Index room_for_cache(const std::filesystem::path& model) {
  const Index weights = packed_bytes(Checkpoint::open(model));
  const Index room = usable_memory() - kWorkingBytes;
  if (weights > room - kLeastCache) {
    fail(ErrorCode::bad_model,
         "the model is too large for a tab: its weights take {:.2f} GiB once packed, and {:.2f} of "
         "a tab's {:.0f} GiB can go to them; run it with sayso serve",
         gibibytes(weights), gibibytes(room - kLeastCache), gibibytes(usable_memory()));
  }
  // Here memory costs as soon as it is reserved, so a small model does not take all there is.
  return std::clamp(weights / 2, kLeastCache, room - weights);
}

}  // namespace sayso::wasm
