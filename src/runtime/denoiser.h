#pragma once

#include <random>

#include "runtime/runner.h"

namespace sayso {

// Continues `tokens` by diffusion: a block of random tokens (the canvas) is denoised until stable.
// Each step keeps the lowest-entropy tokens, re-noises the others, and feeds the last step's
// probabilities back as self-conditioning.
std::vector<Token> denoise(Runner& runner, std::span<const Token> tokens,
                           const std::shared_ptr<const PromptMedia>& media, std::mt19937& random,
                           const std::stop_token& stop);

// A uniformly random token. The same generator gives the same one on every platform.
Token noise_token(std::mt19937& random, Index vocabulary);

}  // namespace sayso
