#include "text/bpe/merges.h"

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "base/fail.h"

namespace sayso {

void Merges::add(const Vocabulary& vocabulary, std::string_view left, std::string_view right,
                 float rank) {
  const Token first = vocabulary.find(left);
  const Token second = vocabulary.find(right);
  if (first == kNoToken || second == kNoToken) return;
  const Token result = vocabulary.find(std::string(left).append(right));
  if (result != kNoToken) merges_[key(first, second)] = {rank, result};
}

void Merges::add_line(const Vocabulary& vocabulary, std::string_view line, float rank) {
  const std::size_t space = line.find(' ', 1);
  if (space == std::string_view::npos) {
    fail(ErrorCode::bad_model, "the tokenizer's merge \"{:.50}\" is not two pieces", line);
  }
  add(vocabulary, line.substr(0, space), line.substr(space + 1), rank);
}

void Merges::apply(std::vector<Token>& tokens, Index first) const {
  struct Link {
    std::int32_t previous;
    std::int32_t next;
  };
  struct Candidate {
    Merge merge;
    std::int32_t at;
    std::uint64_t pair;  // stale once the tokens at `at` have changed

    bool operator<(const Candidate& other) const {
      return std::pair(merge.rank, at) > std::pair(other.merge.rank, other.at);
    }
  };
  // On the stack for any ordinary word.
  boost::container::small_vector<Link, 64> links;
  boost::container::small_vector<Candidate, 128> heap;

  const std::span word = std::span(tokens).subspan(first);
  const auto size = static_cast<std::int32_t>(word.size());
  if (size < 2) return;
  for (std::int32_t i = 0; i < size; ++i) links.push_back({i - 1, i + 1});
  const auto pair_at = [&](std::int32_t at) {
    return key(word[at], links[at].next < size ? word[links[at].next] : kNoToken);
  };
  const auto offer = [&](std::int32_t at) {
    if (const auto found = merges_.find(pair_at(at)); found != merges_.end()) {
      heap.push_back({found->second, at, found->first});
      std::push_heap(heap.begin(), heap.end());
    }
  };

  for (std::int32_t i = 0; i + 1 < size; ++i) offer(i);
  while (!heap.empty()) {
    std::pop_heap(heap.begin(), heap.end());
    const Candidate best = heap.back();
    heap.pop_back();
    if (pair_at(best.at) != best.pair) continue;
    Link& link = links[best.at];
    word[best.at] = best.merge.result;
    word[link.next] = kNoToken;
    link.next = links[link.next].next;
    if (link.next < size) links[link.next].previous = best.at;
    if (link.previous >= 0) offer(link.previous);
    offer(best.at);
  }
  tokens.erase(std::remove(tokens.begin() + first, tokens.end(), kNoToken), tokens.end());
}

}  // namespace sayso
