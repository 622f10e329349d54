#pragma once

#include "backend/cuda/workspace.h"

namespace sayso::cuda {

// An embedding table or output head in its stored type. See Backend for what each operation does.
class GpuTable final : public Table {
 public:
  GpuTable(const Tensor& tensor, Workspace& workspace);

  void reserve_for_head() const;

  void embed(const Lookup& lookup, Matrix out) const;
  void embed_beliefs(float scale, Matrix out) const;
  void add_positions(Matrix sum) const;
  void read_logits(const Norm& norm, float cap, Matrix in) const;

 private:
  // The logit reads of up to kTile rows, by index among the active rows.
  using Band = std::map<std::int32_t, std::vector<const Pass::Read*>>;

  [[nodiscard]] Stored stored() const;
  void decode(const std::vector<std::int32_t>& sources, float scale, bool add, Matrix out) const;
  // Returns [places, tokens], or [places, vocabulary] without tokens. `places` index `normed`.
  [[nodiscard]] Matrix logits_of(Matrix normed, const std::vector<std::int32_t>& places,
                                 const std::vector<Token>& tokens, float cap) const;
  void read_candidates(Matrix normed, const Band& band, float cap) const;
  void read_vocabulary(Matrix normed, Band band, float cap) const;

  Workspace& workspace_;
  Residence::Block& block_;
  Stored layout_;
  Index rows_;
};

}  // namespace sayso::cuda
