#include "runtime/plan.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "runtime/prompt_media.h"

namespace sayso {

Plan::NodeId Plan::child_of(NodeId parent, Token token, bool shared) {
  NodeId elder = kNone;
  for (NodeId child = nodes_[parent].first_child; child != kNone;
       child = nodes_[elder = child].next_sibling) {
    const Node& node = nodes_[child];
    if (shared && node.token == token && !node.on_canvas && node.late_context == 0) return child;
  }
  const auto child = static_cast<NodeId>(nodes_.size());
  (elder == kNone ? nodes_[parent].first_child : nodes_[elder].next_sibling) = child;
  nodes_.push_back({.token = token,
                    .position = nodes_[parent].position + 1,
                    .parent = parent,
                    .saved = nodes_[parent].saved});
  if (const MediumRow* row = medium_row(child)) {
    nodes_[child].ahead = row->ahead;
    nodes_[child].saved += row->saved;
  }
  depth_ = std::max<Index>(depth_, nodes_[child].position + 1);
  return child;
}

void Plan::deepen(NodeId id, std::int32_t layers) {
  for (; id != kRoot && nodes_[id].layers < layers; id = nodes_[id].parent)
    nodes_[id].layers = layers;
}

Plan::NodeId Plan::extend(NodeId from, std::span<const Token> tokens, std::int32_t layers) {
  for (const Token token : tokens) from = child_of(from, token, true);
  deepen(from, layers);
  return from;
}

Plan::NodeId Plan::add_exit(NodeId from, Token token, std::int32_t exit_layer, NodeId head) {
  const std::int32_t context = nodes_[head].position + 1;
  for (NodeId id = nodes_[from].first_child; id != kNone; id = nodes_[id].next_sibling) {
    const Node& node = nodes_[id];
    if (node.token == token && node.layers == exit_layer && node.late_context == context) return id;
  }
  const NodeId leaf = child_of(from, token, false);
  nodes_[leaf].late_context = context;
  deepen(head, kAllLayers);
  deepen(leaf, exit_layer);
  return leaf;
}

Plan::NodeId Plan::add_canvas(NodeId from, std::span<const Token> tokens,
                              std::vector<std::vector<float>> beliefs) {
  const auto first = static_cast<NodeId>(nodes_.size());
  const auto count = static_cast<std::int32_t>(tokens.size());
  for (std::int32_t i = 0; i < count; ++i) {
    from = child_of(from, tokens[i], false);
    Node& node = nodes_[from];
    node.on_canvas = true;
    node.behind = i;
    node.ahead = count - 1 - i;
    if (!beliefs.empty()) beliefs_[from] = std::move(beliefs[i]);
  }
  deepen(from, kAllLayers);
  return first;
}

std::span<const float> Plan::belief(NodeId id) const {
  const auto found = beliefs_.find(id);
  return found == beliefs_.end() ? std::span<const float>() : found->second;
}

const MediumRow* Plan::medium_row(NodeId id) const {
  return media_ ? media_->row(nodes_[id].token) : nullptr;
}

std::array<std::int32_t, 3> Plan::shifts(NodeId id) const {
  const MediumRow* row = medium_row(id);
  std::array<std::int32_t, 3> all = row != nullptr ? row->shifts : std::array<std::int32_t, 3>();
  for (std::int32_t& shift : all) shift -= nodes_[nodes_[id].parent].saved;
  return all;
}

Index Plan::read(NodeId node, std::vector<Token> candidates, Scope scope) {
  reads_.push_back({node, std::move(candidates), scope, nodes_[node].last_read});
  return nodes_[node].last_read = static_cast<std::int32_t>(reads_.size() - 1);
}

Index Plan::tap(NodeId last, Index count, Index layers) {
  for (NodeId id = last; count-- > 0; id = nodes_[id].parent) {
    taps_.push_back({sums_, static_cast<std::int32_t>(layers), nodes_[id].last_tap});
    nodes_[id].last_tap = static_cast<std::int32_t>(taps_.size() - 1);
  }
  deepest_tap_ = std::max(deepest_tap_, static_cast<std::int32_t>(layers));
  return sums_++;
}

Plan::NodeId Plan::next(NodeId id) const {
  if (nodes_[id].first_child != kNone) return nodes_[id].first_child;
  while (id != kRoot && nodes_[id].next_sibling == kNone) id = nodes_[id].parent;
  return nodes_[id].next_sibling;
}

std::vector<Token> Plan::path_to(NodeId id) const {
  std::vector<Token> path(nodes_[id].position + 1);
  for (; id != kRoot; id = nodes_[id].parent) path[nodes_[id].position] = nodes_[id].token;
  return path;
}

void check_logit(double value) {
  if (!std::isfinite(value))
    fail(ErrorCode::bad_model, "the model's logits are not finite: its weights overflow");
}

}  // namespace sayso
