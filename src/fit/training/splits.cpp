#include "fit/training/splits.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "text/unicode.h"

namespace sayso {
namespace {

std::uint64_t hash_of_words(const std::string& state) {
  const std::string words = bare_words(state);
  return XXH3_64bits(words.data(), words.size());
}

}  // namespace

Shuffled::Shuffled(std::span<const LabelledRow> labelled) {
  // Union-find, in which each group's root is its row with the least hash.
  std::vector<std::uint64_t> hashes;
  std::vector<std::size_t> parents(labelled.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](std::size_t row) {
    while (parents[row] != row) row = parents[row] = parents[parents[row]];
    return row;
  };
  std::map<std::uint64_t, std::size_t> by_state;
  std::map<std::string, std::size_t> by_group;
  for (std::size_t row = 0; row < labelled.size(); ++row) {
    hashes.push_back(hash_of_words(labelled[row].state.text));
    for (const std::size_t twin : {by_state.try_emplace(hashes[row], row).first->second,
                                   by_group.try_emplace(labelled[row].group, row).first->second}) {
      const std::size_t a = root(row);
      const std::size_t b = root(twin);
      parents[a] = parents[b] = hashes[a] < hashes[b] ? a : b;
    }
  }

  std::vector<std::size_t> order(labelled.size());
  std::iota(order.begin(), order.end(), 0);
  // The least of many hashes is small, so unless it is hashed again, large groups come first.
  std::ranges::stable_sort(order, {}, [&](std::size_t row) {
    return std::pair(XXH3_64bits(&hashes[root(row)], sizeof(std::uint64_t)), hashes[row]);
  });
  for (Index place = 0; place < std::ssize(order); ++place) {
    const bool follows = place > 0 && root(order[place]) == root(order[place - 1]);
    rows.push_back(&labelled[order[place]]);
    groups.push_back(follows ? groups.back() : place);
  }
}

Shuffled::Tail Shuffled::tail(double share) const {
  std::vector<Index> starts;
  std::unique_copy(groups.begin(), groups.end(), std::back_inserter(starts));
  const Index count = std::lround(share * static_cast<double>(starts.size()));
  return {count > 0 ? starts.end()[-count] : std::ssize(rows), count};
}

void Shuffled::deal_folds(Examples& examples) const {
  std::vector<std::size_t> order(examples.rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return examples.labels[i]; });
  std::map<Index, int> fold_of;
  examples.folds.resize(order.size());
  for (const std::size_t i : order) {
    const auto next = static_cast<int>(fold_of.size() % Examples::kFolds);
    examples.folds[i] = fold_of.try_emplace(groups[examples.rows[i]], next).first->second;
  }
}

}  // namespace sayso
