#include "models/gemma4/towers.h"

namespace sayso::gemma4 {

LinearSpec read_clamped(ModelReader& reader, const Name& module, Index outputs, Index inputs,
                        const Norm& norm, Activation activation) {
  const auto bound = [&](const char* which, float open) {
    const Name name = module + Name{which, which};
    return reader.has_tensor(name) ? reader.tensor(name, 1, 1).decode()[0] : open;
  };
  return {norm,
          {reader.part(module + Name{".linear", ""}, outputs, inputs)},
          activation,
          {bound(".input_min", -INFINITY), bound(".input_max", INFINITY)},
          {bound(".output_min", -INFINITY), bound(".output_max", INFINITY)}};
}

LinearSpec read_embedder(ModelReader& reader, const Name& module, Index inputs) {
  return {{std::vector<float>(inputs, 1), kTowerEpsilon},
          {reader.part(module, reader.rows_of(module), inputs)}};
}

Towers load_towers(ModelReader& reader, const TowerOptions& options) {
  reader.require({"", "vision.projector_type"}, "gemma4v");
  reader.require({"", "audio.projector_type"}, "gemma4a");
  TowerOptions settled = options;
  if (settled.picture_tokens == 0) settled.picture_tokens = kPictureTokens;
  return {load_vision(reader, settled), load_audio(reader, settled), settled.picture_tokens};
}

}  // namespace sayso::gemma4
