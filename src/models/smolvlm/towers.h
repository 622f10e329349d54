#pragma once

#include "models/reader.h"
#include "models/tower.h"

// SmolVLM is a Llama with this vision tower, which reads a picture as square tiles and then whole.
namespace sayso::smolvlm {

Towers load_towers(ModelReader& reader, const TowerOptions& options);

}  // namespace sayso::smolvlm
