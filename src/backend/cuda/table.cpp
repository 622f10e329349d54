#include "backend/cuda/table.h"

namespace sayso::cuda {
namespace {

template <class Band>
std::vector<std::int32_t> places_in(const Band& band) {
  std::vector<std::int32_t> places;
  for (const auto& [place, reads] : band) places.push_back(place);
  return places;
}

}  // namespace

GpuTable::GpuTable(const Tensor& tensor, Workspace& workspace)
    : workspace_(workspace),
      block_(workspace.residence.add_block(true)),
      layout_(add_tensor(tensor, block_)),
      rows_(tensor.rows) {}

void GpuTable::reserve_for_head() const {
  workspace_.matrix(workspace_.sums, std::min<Index>(kTile, workspace_.max_rows), rows_);
  workspace_.matrix(workspace_.spare, workspace_.max_rows, layout_.width);
}

Stored GpuTable::stored() const {
  Stored table = layout_;
  table.block = workspace_.residence.fetch(block_);
  return table;
}

void GpuTable::decode(const std::vector<std::int32_t>& sources, float scale, bool add,
                      Matrix out) const {
  workspace_.for_each_row(DecodeRows{
      stored(), workspace_.memory.upload(sources, workspace_.lists[0]), scale, add, out});
}

void GpuTable::embed(const Lookup& lookup, Matrix out) const {
  const auto towers_row = [&](Index place) {
    const bool wanted = lookup.yields_to_towers && place < workspace_.row_count();
    return wanted ? workspace_.row(place).embedding : std::span<const float>();
  };
  std::vector<std::int32_t> sources(workspace_.row_count(), -1);
  for (Index place = 0, end = 0; place < workspace_.row_count(); place = end) {
    end = place + 1;
    const float* values = towers_row(place).data();
    if (towers_row(place).empty()) {
      sources[place] = workspace_.row(place).token * lookup.stride + lookup.offset;
      continue;
    }
    // A picture's rows lie together, and go in one copy.
    while (towers_row(end).data() == values + (end - place) * out.width) ++end;
    workspace_.upload(std::span(values, (end - place) * out.width), out.row(place));
  }
  decode(sources, lookup.scale, false, out);
}

// Self-conditioning. Each launch takes up to kTile consecutive rows that have a `belief`.
void GpuTable::embed_beliefs(float scale, Matrix out) const {
  workspace_.for_each_row(CopyRows{view_of(out), view_of(out), 0});
  for (Index first = 0, count = 0; first < workspace_.row_count();
       first += std::max<Index>(count, 1)) {
    const Index most = std::min<Index>(kTile, workspace_.row_count() - first);
    const Matrix shares = workspace_.matrix(workspace_.sums, most, rows_);
    for (count = 0; count < most && !workspace_.row(first + count).belief.empty(); ++count)
      workspace_.upload(workspace_.row(first + count).belief, shares.row(count));
    if (count == 0) continue;
    const Index parts = ceil_div(rows_, MixTable::kTokens);
    const Matrix sums = workspace_.matrix(workspace_.spare, count * parts, out.width);
    workspace_.launch(MixTable{shares, count, stored(), scale, parts, sums},
                      {ceil_div(out.width, kTile), parts});
    workspace_.launch(SumParts{sums, nullptr, parts, {out.row(first), out.width}}, {count});
  }
}

void GpuTable::add_positions(Matrix sum) const {
  std::vector<std::int32_t> positions;
  for (Index place = 0; place < workspace_.row_count(); ++place)
    positions.push_back(workspace_.row(place).position);
  decode(positions, 1, true, sum);
}

Matrix GpuTable::logits_of(Matrix normed, const std::vector<std::int32_t>& places,
                           const std::vector<Token>& tokens, float cap) const {
  const Matrix logits = workspace_.matrix(workspace_.sums, std::ssize(places),
                                          tokens.empty() ? rows_ : std::ssize(tokens));
  workspace_.multiply(
      {normed, workspace_.memory.upload(places, workspace_.lists[0]), std::ssize(places), stored(),
       tokens.empty() ? nullptr : workspace_.memory.upload(tokens, workspace_.lists[1]),
       logits.width, cap, logits});
  return logits;
}

// Scores all rows against the union of the band's candidates, since rows mostly have the same ones.
void GpuTable::read_candidates(Matrix normed, const Band& band, float cap) const {
  std::vector<Token> tokens;
  for (const auto& [place, reads] : band) {
    for (const Pass::Read* read : reads)
      tokens.insert(tokens.end(), read->candidates.begin(), read->candidates.end());
  }
  if (tokens.empty()) return;
  std::ranges::sort(tokens);
  tokens.erase(std::unique(tokens.begin(), tokens.end()), tokens.end());
  std::vector<float> logits(band.size() * tokens.size());
  workspace_.download(logits_of(normed, places_in(band), tokens, cap).data, logits);
  const float* row = logits.data();
  for (const auto& [place, reads] : band) {
    for (const Pass::Read* read : reads) {
      std::ranges::transform(read->candidates, read->logits.begin(), [&](Token token) {
        return row[std::ranges::lower_bound(tokens, token) - tokens.begin()];
      });
    }
    row += tokens.size();
  }
}

void GpuTable::read_vocabulary(Matrix normed, Band band, float cap) const {
  for (auto& [place, reads] : band)
    std::erase_if(reads, [](const Pass::Read* read) { return read->log_total == nullptr; });
  std::erase_if(band, [](const auto& entry) { return entry.second.empty(); });
  if (band.empty()) return;
  const Matrix logits = logits_of(normed, places_in(band), {}, cap);
  std::vector<float> totals(band.size());
  float* totals_on_gpu = workspace_.memory.at_least(kTile, workspace_.lists[1]);
  workspace_.launch(LogTotals{logits, totals_on_gpu}, {std::ssize(totals)});
  workspace_.download(totals_on_gpu, totals);
  for (Index row = 0; const auto& [place, reads] : band) {
    for (const Pass::Read* read : reads) {
      *read->log_total = totals[row];
      if (!read->every_logit.empty()) workspace_.download(logits.row(row), read->every_logit);
    }
    ++row;
  }
}

void GpuTable::read_logits(const Norm& norm, float cap, Matrix in) const {
  const Matrix normed = workspace_.normalised(in, norm);
  Band all;
  for (const Pass::Read& read : workspace_.pass().reads)
    all[static_cast<std::int32_t>(workspace_.place_of(read.row))].push_back(&read);
  while (!all.empty()) {
    Band band;
    while (!all.empty() && band.size() < kTile) band.insert(all.extract(all.begin()));
    read_candidates(normed, band, cap);
    read_vocabulary(normed, std::move(band), cap);
  }
}

}  // namespace sayso::cuda
