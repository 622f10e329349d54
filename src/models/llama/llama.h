#pragma once

#include "models/model.h"

// Llama, and the two families that add one thing to it: Qwen2 has biases on queries, keys and
// values, and Qwen3 normalises each head's query and key.
namespace sayso::llama {

std::unique_ptr<Model> load(const Checkpoint& checkpoint, Backend& backend);

}  // namespace sayso::llama
