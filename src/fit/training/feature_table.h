#pragma once

#include <deque>
#include <set>

#include "fit/training/splits.h"
#include "scorers/fitted/feature_reader.h"

namespace sayso {

// The features that a fit may use, and their values for as many rows as have been read.
class FeatureTable {
 public:
  struct Column {
    Feature feature;
    bool shared;  // by all decisions; otherwise it is one decision's own
    // Scores that need no labels, in place of a fitted head.
    std::optional<LinearMap> fixed_head = {};
    FloatRows values = {feature.width};
  };
  using Progress = std::function<void(Index rows_read)>;

  FeatureTable(const FeatureReader& reader, const Shuffled& rows) : reader_(reader), rows_(rows) {}

  Index add(Feature feature, bool shared);
  // A column that is never read: it takes another's values.
  Index add_view(Index column, LinearMap fixed_head);
  void set_fixed_head(Index column, LinearMap map) { columns_[column].fixed_head = std::move(map); }
  [[nodiscard]] Index source_of(Index column) const { return sources_[column]; }
  [[nodiscard]] const FloatRows& values(Index column) const {
    return columns_[source_of(column)].values;
  }
  [[nodiscard]] const Column& operator[](Index column) const { return columns_[column]; }

  // Reads these columns, which must have come equally far, for the rows before `end`. Errors name
  // the row's line.
  void read_up_to(Index end, const std::set<Index>& columns, const Progress& progress);
  [[nodiscard]] std::vector<std::vector<float>> read_once(const std::set<Index>& columns,
                                                          const std::string& state) const;

  // See FeatureReader::cost.
  [[nodiscard]] double cost(const std::set<Index>& columns, const LabelledRow& row) const;

 private:
  [[nodiscard]] std::vector<const Feature*> features_of(const std::set<Index>& columns) const;

  const FeatureReader& reader_;
  const Shuffled& rows_;
  std::deque<Column> columns_;
  std::vector<Index> sources_;  // by column: itself, or the one that it views
};

}  // namespace sayso
