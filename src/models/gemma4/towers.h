#pragma once

#include "models/reader.h"
#include "models/tower.h"

// Gemma 4's vision and audio encoders (towers). DiffusionGemma's comes as a shard without its
// config.json, so their sizes are read from the tensors' shapes.
namespace sayso::gemma4 {

inline constexpr float kTowerEpsilon = 1e-6F;
inline constexpr Index kPictureTokens = 280;

// A linear layer of a tower, with the clamps that it may have on either side.
LinearSpec read_clamped(ModelReader& reader, const Name& module, Index outputs, Index inputs,
                        const Norm& norm = {}, Activation activation = Activation::none);

// The projector from a tower's output to the language model's width.
LinearSpec read_embedder(ModelReader& reader, const Name& module, Index inputs);

// These return null if the tower is not there.
std::unique_ptr<Tower> load_vision(ModelReader& reader, const TowerOptions& options);
std::unique_ptr<Tower> load_audio(ModelReader& reader, const TowerOptions& options);

Towers load_towers(ModelReader& reader, const TowerOptions& options);

}  // namespace sayso::gemma4
