#include "scorers/prompt/plan_writer.h"

#include "sayso/error.h"

namespace sayso {
using After = Tokenizer::After;

PlanWriter::Ends PlanWriter::write_state(const Frame& frame) {
  limits_.check_bytes(frame.head.bytes() + std::ssize(state_) + frame.tail.bytes(), tokenizer_);
  const std::string head_key = frame.head.key();
  const auto [state_end, new_head] = state_ends_.try_emplace(head_key + frame.after_state);
  if (!new_head) return state_end->second;

  const auto [tokens, new_state] = state_tokens_.try_emplace(frame.after_state);
  if (new_state) {
    tokens->second =
        limits_.encode(Prompt().text(kCueEnd).text(" ").text(state_).text(frame.after_state),
                       tokenizer_, plan_.media(), After::text);
  }
  const std::vector<Token> head = head_key == usual_head_.key
                                      ? usual_head_.tokens
                                      : limits_.encode(frame.head, tokenizer_, plan_.media());
  const Index before = plan_.tokens();
  const Plan::NodeId head_end = plan_.extend(Plan::kRoot, head);
  head_tokens_ += plan_.tokens() - before;
  state_end->second = {head_end, plan_.extend(head_end, tokens->second, 0)};
  // Tokens that the tree has already cost only their tokenizing, so they count for less.
  written_ +=
      std::max(plan_.tokens() - before, (std::ssize(head) + std::ssize(tokens->second)) / 64);
  return state_end->second;
}

void PlanWriter::set_state(std::string_view state) {
  state_ = state;
  state_tokens_.clear();
  state_ends_.clear();
}

Plan::NodeId PlanWriter::write_tail(Plan::NodeId state_end, const Prompt& tail) {
  // Under JSON scoring every question has the same long tail.
  if (auto key = std::pair(state_end, tail.key()); key != last_tail_) {
    last_tail_ = std::move(key);
    const std::vector<Token> tokens = limits_.encode(tail, tokenizer_, plan_.media(), After::text);
    last_end_ = plan_.extend(state_end, tokens, 0);
    written_ += std::ssize(tokens);
  }
  return last_end_;
}

Plan::NodeId PlanWriter::write(const Frame& frame) {
  return plan_.extend(write_tail(write_state(frame).state, frame.tail), {});
}

Readout PlanWriter::read(const Posed& posed, bool absolute) {
  const Ends ends = write_state(posed.frame);
  Readout readout(plan_, write_tail(ends.state, posed.frame.tail), posed.answers, absolute,
                  posed.forks, {posed.exit_layer, ends.head});
  // Questions that repeat one another add nothing to the tree, but they are work, so they count.
  written_ += readout.steps();
  check_limits();
  return readout;
}

Index PlanWriter::tap_state(const Frame& frame, Index layers) {
  const Plan::NodeId end = plan_.extend(write_state(frame).state, {});
  check_limits();
  return plan_.tap(end, std::ssize(state_tokens_.at(frame.after_state)), layers);
}

Index PlanWriter::tap_end(const Frame& frame, Index layers) {
  const Plan::NodeId end = plan_.extend(write(frame), tokenizer_.encode(kCueEnd, After::text));
  check_limits();
  return plan_.tap(end, 1, layers);
}

void PlanWriter::check_limits() const {
  if (plan_.depth() > limits_.prompt) {
    throw TooManyTokens("the prompt", plan_.depth(), limits_.prompt, limits_.prompt_set_by);
  }
  if (written_ > limits_.request) {
    throw TooManyTokens("the request", written_, limits_.request, "`max_request_tokens`", false);
  }
}

std::vector<std::vector<Token>> encode_answers(const Tokenizer& tokenizer,
                                               std::span<const std::string> answers,
                                               const Prompt& terminator) {
  for (const Prompt& ending : {Prompt(), terminator}) {
    std::vector<std::vector<Token>> encoded;
    for (const std::string& answer : answers) {
      encoded.push_back(
          tokenizer.encode(Prompt().text(kCueEnd).text(" " + answer).append(ending), After::text));
    }
    if (!any_overlap(encoded)) return encoded;
  }
  return {};
}

}  // namespace sayso
