#pragma once

#include "models/reader.h"

// Building blocks that several model families share.
namespace sayso {

// The start of the names of one layer's modules.
Name layer_prefix(const std::string& safetensors_root, Index layer);

// A gated feed-forward block, from a layer's modules mlp.* or ffn_*.
struct FeedForward {
  static FeedForward load(ModelReader& reader, Backend& backend, const Name& layer,
                          const Norm& norm, Index width, Index hidden, Activation activation);

  // sum += block(in), with `hidden` as scratch. `in` may be `sum`.
  void add_onto(Backend& backend, const Rows& in, Rows& hidden, Rows& sum) const;

  std::unique_ptr<Linear> gate_up;
  std::unique_ptr<Linear> down;
};

// The embeddings and the output head, which may be one tensor.
struct TokenTables {
  // `tied_by_default` is for a config.json that does not say.
  static TokenTables load(ModelReader& reader, Backend& backend,
                          const std::string& safetensors_root, Index width, bool tied_by_default);

  Index vocabulary = 0;
  std::unique_ptr<Table> embeddings;
  std::unique_ptr<Table> head;
};

}  // namespace sayso
