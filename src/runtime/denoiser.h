#pragma once

#include <random>

#include "runtime/runner.h"

namespace sayso {

// A diffusion model's way to go on from some tokens: a canvas of noise, refined until it is stable.
// Each step keeps the surest rows, draws the others anew, and tells the model what it last
// believed.
std::vector<Token> denoise(Runner& runner, std::span<const Token> tokens,
                           const std::shared_ptr<const PromptMedia>& media, std::mt19937& random,
                           const std::stop_token& stop);

// A token drawn evenly from the vocabulary. The same generator gives the same one on every
// platform.
Token noise_token(std::mt19937& random, Index vocabulary);

}  // namespace sayso
