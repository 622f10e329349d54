#include "decision/plan_writer.h"

#include "sayso/error.h"

namespace sayso {
using After = Tokenizer::After;

void TokenLimits::check_bytes(Index bytes, const Tokenizer& tokenizer) const {
  const Index fewest = bytes / tokenizer.longest_token();
  if (fewest > prompt) throw TooManyTokens("the prompt", fewest, prompt, prompt_set_by, false);
}

void TokenLimits::check_total_bytes(Index bytes, const Tokenizer& tokenizer) const {
  const Index fewest = bytes / tokenizer.longest_token();
  if (fewest > request) {
    throw TooManyTokens("the request", fewest, request, "--max-request-tokens", false);
  }
}

Plan::NodeId PlanWriter::write(const wording::Frame& frame) {
  limits_.check_bytes(frame.head.bytes() + std::ssize(state_) + frame.tail.bytes(), tokenizer_);
  const std::string head_key = frame.head.key();
  const auto [state_end, new_head] =
      state_ends_.try_emplace(head_key + std::string(frame.after_state));
  if (new_head) {
    const auto [tokens, new_state] = state_tokens_.try_emplace(frame.after_state);
    if (new_state) {
      tokens->second = tokenizer_.encode(
          std::string(wording::kCueEnd) + " " + std::string(state_).append(frame.after_state),
          After::text);
    }
    const std::vector<Token> head =
        head_key == usual_head_.key ? usual_head_.tokens : tokenizer_.encode(frame.head);
    state_end->second = plan_.extend(plan_.extend(Plan::kRoot, head), tokens->second);
    written_ += std::ssize(head) + std::ssize(tokens->second);
  }
  // Under JSON scoring every question has the same long tail.
  if (auto tail = std::pair(state_end->second, frame.tail.key()); tail != last_tail_) {
    last_tail_ = std::move(tail);
    const std::vector<Token> tokens = tokenizer_.encode(frame.tail, After::text);
    last_end_ = plan_.extend(state_end->second, tokens);
    written_ += std::ssize(tokens);
  }
  return last_end_;
}

Readout PlanWriter::read(const wording::Frame& frame, std::span<const std::vector<Token>> answers,
                         bool absolute) {
  Readout readout(plan_, write(frame), answers, absolute);
  if (plan_.depth() > limits_.prompt) {
    throw TooManyTokens("the prompt", plan_.depth(), limits_.prompt, limits_.prompt_set_by);
  }
  // Questions that repeat one another add nothing to the tree, but they are work, so they count.
  if ((written_ += readout.steps()) > limits_.request) {
    throw TooManyTokens("the request", written_, limits_.request, "--max-request-tokens", false);
  }
  return readout;
}

std::vector<std::vector<Token>> encode_answers(const Tokenizer& tokenizer,
                                               std::span<const std::string> answers,
                                               const Prompt& terminator) {
  for (const Prompt& ending : {Prompt(), terminator}) {
    std::vector<std::vector<Token>> encoded;
    for (const std::string& answer : answers) {
      encoded.push_back(tokenizer.encode(
          Prompt().text(wording::kCueEnd).text(" " + answer).append(ending), After::text));
    }
    if (!any_overlap(encoded)) return encoded;
  }
  return {};
}

}  // namespace sayso
