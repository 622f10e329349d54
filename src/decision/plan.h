#pragma once

#include <vector>

#include "base/types.h"

namespace sayso {

// What every way of answering compiles to: a tree of tokens, and points at which to read the model.
// Equal prefixes share their nodes.
class Plan {
 public:
  using NodeId = std::int32_t;
  static constexpr NodeId kRoot = 0;  // holds no token
  static constexpr NodeId kNone = -1;

  struct Node {
    Token token = 0;
    std::int32_t position = -1;
    NodeId parent = kNone;
    NodeId first_child = kNone;
    NodeId next_sibling = kNone;
    std::int32_t last_read = kNone;
  };
  // How much a read needs to know beyond its candidates.
  enum class Scope { candidates, log_total, every_logit };
  struct Read {
    NodeId node;
    std::vector<Token> candidates;  // for the token that follows the node
    Scope scope;
    std::int32_t previous_at_node;
  };

  // Returns the node of the last token.
  NodeId extend(NodeId from, std::span<const Token> tokens);
  // Returns the read's index.
  Index read(NodeId node, std::vector<Token> candidates, Scope scope = Scope::candidates);

  [[nodiscard]] const Node& node(NodeId id) const { return nodes_[id]; }
  [[nodiscard]] const std::vector<Read>& reads() const { return reads_; }
  [[nodiscard]] Index tokens() const { return std::ssize(nodes_) - 1; }
  [[nodiscard]] Index depth() const { return depth_; }

  // The node that follows in depth-first order, or kNone.
  [[nodiscard]] NodeId next(NodeId id) const;
  [[nodiscard]] std::vector<Token> path_to(NodeId id) const;

 private:
  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::vector<Read> reads_;
  Index depth_ = 0;
};

// What the model gave at one read.
struct Reading {
  std::vector<float> logits;  // by candidate
  float log_total = 0;        // log(sum(exp(logit))) over the vocabulary
  std::vector<float> every_logit;
};

}  // namespace sayso
