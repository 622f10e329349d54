#pragma once

#include "models/model.h"

// One decoder for Llama and its variants, which config.cpp describes layer by layer: Qwen2 has
// biases on queries, keys and values, Qwen3 has QK norms, and SmolLM3 has layers without RoPE.
namespace sayso::llama {

std::unique_ptr<Model> load(const Checkpoint& checkpoint, Backend& backend);

}  // namespace sayso::llama
