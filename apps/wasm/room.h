#pragma once

#include <filesystem>

#include "base/types.h"

namespace sayso::wasm {

// The bytes that keys and values get beside this model. Throws if it will not fit in a tab, or is
// none that Sayso runs. That depends only on its settings and the headers of its weights.
Index room_for_cache(const std::filesystem::path& model);

}  // namespace sayso::wasm
