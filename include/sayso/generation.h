#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "sayso/decision.h"
#include "sayso/media.h"

namespace sayso {

enum class Role { system, user, assistant };

struct Message {
  Role role;
  std::string text;
  Media media = {};  // those whose marks are in the text
};

struct GenerationOptions {
  std::ptrdiff_t max_tokens = 1024;
  double temperature = 0;  // 0 always takes the likeliest token
  double top_p = 1;
  std::uint64_t seed = 0;
  std::vector<std::string> stop;                  // the text ends before the first of these
  std::function<void(std::string_view)> on_text;  // gets it as it comes, in whole characters
};

struct Generation {
  std::string text;
  bool finished = false;  // at the end of its turn or a stop string, not at a token limit
  std::ptrdiff_t prompt_tokens = 0;
  std::ptrdiff_t output_tokens = 0;
};

struct WrittenAnswers {
  Generation generation;
  std::string error;  // why the text is not a valid answer; empty if it is
  // For each question: the index of its option or level, with 0 for true and 1 for false. An
  // independent question has one such value per option.
  std::vector<std::vector<std::ptrdiff_t>> picks;

  struct Piece {
    double ms;  // from the start
    std::string text;
  };
  std::vector<Piece> pieces;  // the text as it came
  double ms = 0;
};

// The same questions, answered from the logits and then by generation.
struct Comparison {
  Reply read;
  WrittenAnswers written;
};

}  // namespace sayso
