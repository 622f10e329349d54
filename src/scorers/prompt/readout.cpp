#include "scorers/prompt/readout.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/fail.h"

namespace sayso {
namespace {

std::size_t common_start(std::span<const std::vector<Token>> sequences) {
  const std::vector<Token>& first = sequences.front();
  std::size_t length = first.size() - 1;
  for (const std::vector<Token>& other : sequences) {
    length = std::min<std::size_t>(length, std::ranges::mismatch(first, other).in1 - first.begin());
  }
  return length;
}

bool takes_one_read(std::span<const std::vector<Token>> sequences, std::size_t common, bool forks) {
  std::set<Token> firsts;
  return std::ranges::all_of(sequences, [&](const std::vector<Token>& tokens) {
    return firsts.insert(tokens[common]).second && (forks || tokens.size() == common + 1);
  });
}

}  // namespace

Readout::Readout(Plan& plan, Plan::NodeId prompt, std::span<const std::vector<Token>> continuations,
                 bool absolute, bool forks, Exit exit)
    : steps_(continuations.size()), forks_(forks), first_read_(std::ssize(plan.reads())) {
  const std::size_t common = common_start(continuations);
  const auto shared = std::span(continuations.front()).first(common);
  const Plan::NodeId start =
      exit.layer != kAllLayers && common > 0 && takes_one_read(continuations, common, forks)
          ? plan.add_exit(plan.extend(prompt, shared.first(common - 1), 0), shared.back(),
                          exit.layer, exit.head)
          : plan.extend(prompt, shared);
  Plan trie;
  for (const std::span<const Token> tokens : continuations)
    trie.extend(Plan::kRoot, tokens.subspan(common));

  std::map<Plan::NodeId, Index> read_at;
  std::vector<std::pair<Plan::NodeId, std::vector<Token>>> reads;
  for (std::size_t option = 0; option < continuations.size(); ++option) {
    const std::span<const Token> tokens = continuations[option];
    Plan::NodeId node = start;
    Plan::NodeId in_trie = Plan::kRoot;
    for (std::size_t at = common, written = common; at < tokens.size(); ++at) {
      const bool is_fork = trie.node(trie.node(in_trie).first_child).next_sibling != Plan::kNone;
      in_trie = trie.extend(in_trie, tokens.subspan(at, 1));
      if (forks && !is_fork) continue;
      if (at > written) node = plan.extend(node, tokens.subspan(written, at - written));
      written = at;
      const auto [entry, added] = read_at.try_emplace(node, std::ssize(reads));
      if (added) reads.push_back({node, {}});
      std::vector<Token>& candidates = reads[entry->second].second;
      auto candidate = std::ranges::find(candidates, continuations[option][at]);
      if (candidate == candidates.end()) {
        candidate = candidates.insert(candidate, continuations[option][at]);
      }
      steps_[option].push_back({first_read_ + entry->second, candidate - candidates.begin()});
    }
  }
  for (auto& [node, candidates] : reads) {
    const bool whole_vocabulary = node == start ? absolute : !forks;
    plan.read(node, std::move(candidates),
              whole_vocabulary ? Plan::Scope::log_total : Plan::Scope::candidates);
  }
  end_read_ = std::ssize(plan.reads());
}

Index Readout::steps() const {
  Index total = 0;
  for (const std::vector<Step>& steps : steps_) total += std::ssize(steps);
  return total;
}

std::vector<double> Readout::log_likelihoods(std::span<const Reading> readings) const {
  std::vector<double> sums;
  for (const std::vector<Step>& steps : steps_) {
    double sum = 0;
    for (const auto [read, candidate] : steps) {
      const std::vector<float>& logits = readings[read].logits;
      sum += forks_ && read != first_read_
                 ? log_softmax({logits.begin(), logits.end()})[candidate]
                 : static_cast<double>(logits[candidate]) - readings[read].log_total;
    }
    check_logit(sum);
    sums.push_back(sum);
  }
  return sums;
}

std::vector<double> mean_scores(std::span<const Readout> readouts,
                                std::span<const Reading> readings) {
  std::vector<double> mean;
  for (const Readout& readout : readouts) {
    const std::vector<double> scores = log_softmax(readout.log_likelihoods(readings));
    mean.resize(scores.size());
    for (std::size_t i = 0; i < scores.size(); ++i) {
      mean[i] += scores[i] / static_cast<double>(readouts.size());
    }
  }
  return mean;
}

void check_listing(const Plan& plan, std::span<const ReadTrace> listed) {
  constexpr Index kMostListed = 1 << 20;
  Index tokens = 0;
  for (const ReadTrace& trace : listed) tokens += std::ssize(trace.tokens);
  for (const Plan::Read& read : plan.reads()) tokens += plan.node(read.node).position + 1;
  if (tokens > kMostListed) {
    throw TooManyTokens("the listing of prompts", tokens, kMostListed,
                        "its size; list fewer questions at once", false);
  }
}

bool any_overlap(std::vector<std::vector<Token>> sequences) {
  std::ranges::sort(sequences);
  return std::ranges::adjacent_find(sequences, [](const auto& a, const auto& b) {
           return std::ranges::mismatch(a, b).in1 == a.end();
         }) != sequences.end();
}

std::vector<double> log_softmax(std::vector<double> scores) {
  const double top = std::ranges::max(scores);
  double sum = 0;
  for (const double score : scores) sum += std::exp(score - top);
  for (double& score : scores) score = score - top - std::log(sum);
  return scores;
}

std::vector<double> softmax(std::vector<double> scores) {
  scores = log_softmax(std::move(scores));
  for (double& score : scores) score = std::exp(score);
  return scores;
}

}  // namespace sayso
