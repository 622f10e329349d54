#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "backend/backend.h"
#include "checkpoint/checkpoint.h"
#include "sayso/media.h"

namespace sayso {

// Some markup, then some of a tower's embeddings. An image or a sound is a list of these.
struct MediumPiece {
  std::string markup;
  Index rows = 0;
  Index columns = 0;  // of their grid, if the language model gives them positions on one
};

// All that an image's or a sound's token layout depends on.
struct MediumSize {
  MediumSize(Medium::Kind its_kind, Index its_width, Index its_height)
      : kind(its_kind), width(its_width), height(its_height) {}
  MediumSize(const Medium& medium)
      : kind(medium.kind),
        width(medium.width),
        height(medium.height),
        samples(std::ssize(medium.samples)) {}

  Medium::Kind kind;
  Index width;
  Index height;
  Index samples = 0;
};

// A vision or audio encoder, which gives the language model one embedding (row) per token. It has a
// back end of its own, and one thread at a time may encode.
class Tower {
 public:
  virtual ~Tower() = default;

  [[nodiscard]] virtual Index width() const = 0;
  [[nodiscard]] virtual std::vector<MediumPiece> lay_out(const MediumSize& medium) const = 0;
  // Returns all pieces' embeddings, as [row, width]. A stop request throws within one layer.
  virtual std::vector<float> encode(const Medium& medium, const std::stop_token& stop) = 0;
};

struct TowerOptions {
  Index picture_tokens;  // the most; 0 for the family's usual number
  std::function<std::unique_ptr<Backend>(Index max_rows)> make_backend;
};

// Either may be absent.
struct Towers {
  std::unique_ptr<Tower> vision;
  std::unique_ptr<Tower> audio;
  Index longest_run = 0;  // the most image tokens that may need bidirectional attention
};

// Those of a file's tensors that may be towers', under the names that load_towers looks for.
Checkpoint towers_in(Checkpoint checkpoint);

// The towers of the language model's family that `towers` has.
Towers load_towers(const Checkpoint& language_model, const Checkpoint& towers,
                   const TowerOptions& options);

}  // namespace sayso
