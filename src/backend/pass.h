#pragma once

#include <array>
#include <vector>

#include "base/types.h"

namespace sayso {

// A KV slot: where the KV cache has one token's keys and values, for all layers.
using Slot = std::int32_t;
inline constexpr Slot kNoSlot = -1;

// The work of one packed forward pass: rows from any number of token trees. A row sees itself and
// its ancestors, each of which was stored by an earlier pass or is a fresh row of this one. Any
// order of rows gives the same bits; depth first is the fastest.
struct Pass {
  struct Row {
    Token token;
    std::int32_t position;
    Slot slot;
    bool fresh;  // false if the slot is filled already, and the row runs only to be read
    std::int32_t layers = kAllLayers;  // after which the row stops
    // A run is a block of rows with bidirectional attention, which lies in one pass, in order.
    // These are how many of its rows precede and follow this one.
    std::int32_t behind = 0;
    std::int32_t ahead = 0;
    bool on_canvas = false;              // of a diffusion model
    std::span<const float> belief = {};  // there: each token's probability at the last step, if any
    std::span<const float> embedding = {};  // a tower's, in place of the token's
    // Added to the position on each rotary axis: time, and a picture's row and column.
    std::array<std::int32_t, 3> shifts = {};
    // Its ancestors may stop after `exit_layer` layers. From there on it attends only to the first
    // `late_context` of them, which do not.
    std::int32_t exit_layer = kAllLayers;
    std::int32_t late_context = 0;
  };
  struct Read {
    Index row;
    std::span<const Token> candidates;
    std::span<float> logits;  // receives one value per candidate
    // These two cost a matmul with the whole output head.
    float* log_total = nullptr;         // receives log(sum(exp(logit))) over the vocabulary
    std::span<float> every_logit = {};  // receives one value per token; needs log_total too
  };

  // Adds a row's hidden state to `sum`. Taps that share a sum are listed in order of position.
  struct Tap {
    Index row;
    Index layers;  // that the row has been through
    std::span<float> sum;
  };

  std::vector<Row> rows;
  std::vector<Read> reads;
  std::span<const Slot> parents;  // by slot; kNoSlot at position 0
  std::vector<Tap> taps = {};
};

}  // namespace sayso
