#include "models/blocks.h"

#include <format>

namespace sayso {

Name layer_prefix(const std::string& safetensors_root, Index layer) {
  return {std::format("{}layers.{}.", safetensors_root, layer), std::format("blk.{}.", layer)};
}

FeedForward FeedForward::load(ModelReader& reader, Backend& backend, const Name& layer,
                              const Norm& norm, Index width, Index hidden, Activation activation) {
  const auto gate = reader.part(layer + Name{"mlp.gate_proj", "ffn_gate"}, hidden, width);
  const auto up = reader.part(layer + Name{"mlp.up_proj", "ffn_up"}, hidden, width);
  const auto down = reader.part(layer + Name{"mlp.down_proj", "ffn_down"}, width, hidden);
  return {backend.make_linear({norm, {gate, up}, activation}), backend.make_linear({{}, {down}})};
}

void FeedForward::add_onto(Backend& backend, const Rows& in, Rows& hidden, Rows& sum) const {
  backend.project(*gate_up, in, hidden);
  backend.project_onto(*down, hidden, sum);
}

TokenTables TokenTables::load(ModelReader& reader, Backend& backend,
                              const std::string& safetensors_root, Index width,
                              bool tied_by_default) {
  const Name embeddings = {safetensors_root + "embed_tokens", "token_embd"};
  const Name head = {"lm_head", "output"};
  const bool tied = reader.is_gguf()
                        ? !reader.has_weights(head)
                        : reader.flag({"/tie_word_embeddings", ""},
                                      reader.flag({"tie_word_embeddings", ""}, tied_by_default));
  if (tied) reader.ignore({"lm_head", ""});
  const Index vocabulary = reader.rows_of(embeddings);
  return {vocabulary, backend.make_table(reader.weights(embeddings, vocabulary, width)),
          backend.make_table(reader.weights(tied ? embeddings : head, vocabulary, width))};
}

}  // namespace sayso
