#pragma once

#include <memory>

#include "backend/backend.h"
#include "checkpoint/checkpoint.h"

namespace sayso {

inline constexpr Index kLongestCanvas = 256;

struct ModelShape {
  Index vocabulary = 0;
  Index context = 0;
  Index width = 0;  // of a hidden state
  Index layers = 0;
  Index products_per_token = 0;    // multiply-adds in the layers' weights
  Index canvas = 0;                // the longest, for a diffusion model
  bool reads_checkpoint = false;   // while it runs, so the files must stay mapped
  bool pictures_are_runs = false;  // of rows with bidirectional attention
  bool exits_early = false;  // it takes Pass::Row::exit_layer, as all of its layers attend globally
};

// A network, prepared on one back end.
class Model {
 public:
  virtual ~Model() = default;

  [[nodiscard]] virtual ModelShape shape() const = 0;
  virtual void run(const Pass& pass) = 0;
};

// Picks the family by the checkpoint's architecture. The back end must outlive the model.
std::unique_ptr<Model> load_model(const Checkpoint& checkpoint, Backend& backend);

enum class ModelKind {
  language_model,
  diffusion,  // a language model that is read on a canvas
  encoder,    // its attention is bidirectional, and it gives hidden states only
};

// Throws unless load_model knows the checkpoint's architecture.
ModelKind kind_of(const Checkpoint& checkpoint);

}  // namespace sayso
