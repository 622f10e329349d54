#pragma once

#include "models/reader.h"
#include "models/tower.h"

// Qwen3.5's vision tower, which reads a picture at about its own size.
namespace sayso::qwen35 {

Towers load_towers(ModelReader& reader, const TowerOptions& options);

}  // namespace sayso::qwen35
