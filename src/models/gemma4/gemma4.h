#pragma once

#include "models/model.h"

// Gemma 4's text model, dense or with experts. DiffusionGemma is the same stack of layers, with
// causal attention over the prompt and bidirectional attention over the canvas that it denoises.
namespace sayso::gemma4 {

std::unique_ptr<Model> load(const Checkpoint& checkpoint, Backend& backend);
std::unique_ptr<Model> load_diffusion(const Checkpoint& checkpoint, Backend& backend);

}  // namespace sayso::gemma4
