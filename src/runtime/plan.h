#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <vector>

#include "base/types.h"

namespace sayso {

class PromptMedia;
struct MediumRow;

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
    std::int32_t last_tap = kNone;
    bool on_canvas = false;
    std::int32_t layers = 0;        // whose keys and values its descendants and reads need
    std::int32_t late_context = 0;  // see add_exit
    std::int32_t behind = 0;        // under bidirectional attention (a canvas, some pictures):
    std::int32_t ahead = 0;         // the tokens of its block that precede and follow it
    std::int32_t saved = 0;         // how far its RoPE position lags, as 2-D pictures take fewer
  };
  // How much a read needs to know beyond its candidates.
  enum class Scope { candidates, log_total, every_logit };
  struct Read {
    NodeId node;
    std::vector<Token> candidates;  // for the token that follows the node
    Scope scope;
    std::int32_t previous_at_node;
  };

  // Adds its node's hidden state to one of the plan's sums.
  struct Tap {
    std::int32_t sum;
    std::int32_t layers;  // that the state has been through
    std::int32_t previous_at_node;
  };

  // `media` gives the negative tokens their meaning.
  explicit Plan(std::shared_ptr<const PromptMedia> media = nullptr) : media_(std::move(media)) {}

  // Returns the node of the last token. The whole path to it will run at least so many layers.
  NodeId extend(NodeId from, std::span<const Token> tokens, std::int32_t layers = kAllLayers);
  // Adds a token to be read, for which its ancestors may exit the model early. It runs all layers
  // itself, but past the exit it attends only to the path to `head`, which runs them all too. It
  // can have no children. The model must allow this: see ModelShape::exits_early.
  NodeId add_exit(NodeId from, Token token, std::int32_t exit_layer, NodeId head);
  // Adds tokens with bidirectional attention, which are never shared. Returns the first of their
  // nodes, which are numbered in order. `beliefs` has, for each, every token's probability at the
  // last step.
  NodeId add_canvas(NodeId from, std::span<const Token> tokens,
                    std::vector<std::vector<float>> beliefs = {});
  // Returns the read's index.
  Index read(NodeId node, std::vector<Token> candidates, Scope scope = Scope::candidates);
  // Asks for the sum of the hidden states of the `count` tokens that end at `last`. Returns the
  // sum's index.
  Index tap(NodeId last, Index count, Index layers);

  [[nodiscard]] const Node& node(NodeId id) const { return nodes_[id]; }
  [[nodiscard]] const std::vector<Read>& reads() const { return reads_; }
  [[nodiscard]] const std::vector<Tap>& taps() const { return taps_; }
  [[nodiscard]] std::span<const float> belief(NodeId id) const;  // or none
  [[nodiscard]] const PromptMedia* media() const { return media_.get(); }
  [[nodiscard]] const MediumRow* medium_row(NodeId id) const;         // or null
  [[nodiscard]] std::array<std::int32_t, 3> shifts(NodeId id) const;  // see Pass::Row
  [[nodiscard]] Index sums() const { return sums_; }
  // How deep into the model its tokens have to go: the deepest, and one of them.
  [[nodiscard]] std::int32_t layers() const {
    return reads_.empty() && sums_ > 0 ? deepest_tap_ : kAllLayers;
  }
  [[nodiscard]] std::int32_t layers(NodeId id) const {
    return std::min(layers(), nodes_[id].layers);
  }
  [[nodiscard]] Index tokens() const { return std::ssize(nodes_) - 1; }
  [[nodiscard]] Index depth() const { return depth_; }

  // The node that follows in depth-first order, or kNone.
  [[nodiscard]] NodeId next(NodeId id) const;
  [[nodiscard]] std::vector<Token> path_to(NodeId id) const;

 private:
  NodeId child_of(NodeId parent, Token token, bool shared);
  void deepen(NodeId id, std::int32_t layers);

  std::shared_ptr<const PromptMedia> media_;
  std::vector<Node> nodes_ = std::vector<Node>(1);
  std::vector<Read> reads_;
  std::vector<Tap> taps_;
  std::map<NodeId, std::vector<float>> beliefs_;
  std::int32_t sums_ = 0;
  std::int32_t deepest_tap_ = 0;
  Index depth_ = 0;
};

// What the model gave at one read.
struct Reading {
  std::vector<float> logits;  // by candidate
  float log_total = 0;        // log(sum(exp(logit))) over the vocabulary
  std::vector<float> every_logit;
};

struct PlanResult {
  std::vector<Reading> readings;         // by read
  std::vector<std::vector<float>> sums;  // of hidden states; see Plan::tap
  Index computed = 0;                    // tokens that were run; the rest came from the cache
};

// Throws unless a logit, or a value made from logits, is finite.
void check_logit(double value);

}  // namespace sayso
