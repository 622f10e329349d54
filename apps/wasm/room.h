#pragma once

#include <filesystem>

#include "base/types.h"

namespace sayso::wasm {

// The KV cache's budget in bytes beside this model. Throws if the model will not fit in a tab, or
// is unsupported. That depends only on its settings and the headers of its weights.
Index room_for_cache(const std::filesystem::path& model);

}  // namespace sayso::wasm
