#include "fit/training/feature_table.h"

#include "request/state.h"

namespace sayso {

Index FeatureTable::add(Feature feature, bool shared) {
  columns_.push_back({std::move(feature), shared});
  return sources_.emplace_back(std::ssize(columns_) - 1);
}

Index FeatureTable::add_view(Index column, LinearMap fixed_head) {
  columns_.push_back({columns_[column].feature, false, std::move(fixed_head)});
  sources_.push_back(column);
  return std::ssize(columns_) - 1;
}

std::vector<const Feature*> FeatureTable::features_of(const std::set<Index>& columns) const {
  std::vector<const Feature*> features;
  features.reserve(columns.size());
  for (const Index column : columns) features.push_back(&columns_[column].feature);
  return features;
}

void FeatureTable::read_up_to(Index end, const std::set<Index>& columns, const Progress& progress) {
  constexpr Index kRowsAtOnce = 64;
  if (columns.empty()) return;
  const std::vector<const Feature*> features = features_of(columns);
  for (Index row = columns_[*columns.begin()].values.rows(); row < end;) {
    std::vector<std::string> states;
    for (Index i = row; i < std::min(end, row + kRowsAtOnce); ++i)
      states.push_back(with_attached(rows_.rows[i]->state.text, ""));
    for (Task<FeatureValues>& task : reader_.start(features, states)) {
      const FeatureValues read = at_place(rows_.rows[row]->place, [&] { return task.get(); });
      auto values = read.values.begin();
      for (const Index column : columns) {
        std::ranges::copy(*values++, std::back_inserter(columns_[column].values.values));
      }
      progress(++row);
    }
  }
}

std::vector<std::vector<float>> FeatureTable::read_once(const std::set<Index>& columns,
                                                        const std::string& state) const {
  return reader_.read(features_of(columns), state);
}

double FeatureTable::cost(const std::set<Index>& columns, const LabelledRow& row) const {
  return at_place(row.place, [&] { return reader_.cost(features_of(columns), row.state.text); });
}

}  // namespace sayso
