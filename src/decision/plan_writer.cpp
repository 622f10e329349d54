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

std::vector<Token> TokenLimits::encode(const Prompt& text, const Tokenizer& tokenizer,
                                       const PromptMedia* media, After after) const {
  // Text that is only somewhat too long is counted to its end, which tells a caller how much to
  // cut.
  const Index most = 4 * prompt;
  std::vector<Token> tokens =
      media == nullptr ? tokenizer.encode(text, after, most)
                       : tokenizer.encode(media->expand(text, prompt, prompt_set_by), after, most);
  if (std::ssize(tokens) > most)
    throw TooManyTokens("the prompt", std::ssize(tokens), prompt, prompt_set_by, false);
  return tokens;
}

Plan::NodeId PlanWriter::write_state(const wording::Frame& frame) {
  limits_.check_bytes(frame.head.bytes() + std::ssize(state_) + frame.tail.bytes(), tokenizer_);
  const std::string head_key = frame.head.key();
  const auto [state_end, new_head] = state_ends_.try_emplace(head_key + frame.after_state);
  if (!new_head) return state_end->second;

  const auto [tokens, new_state] = state_tokens_.try_emplace(frame.after_state);
  if (new_state) {
    tokens->second = limits_.encode(
        Prompt().text(wording::kCueEnd).text(" ").text(state_).text(frame.after_state), tokenizer_,
        plan_.media(), After::text);
  }
  const std::vector<Token> head = head_key == usual_head_.key
                                      ? usual_head_.tokens
                                      : limits_.encode(frame.head, tokenizer_, plan_.media());
  const Index before = plan_.tokens();
  const Plan::NodeId head_end = plan_.extend(Plan::kRoot, head);
  head_tokens_ += plan_.tokens() - before;
  written_ += std::ssize(head) + std::ssize(tokens->second);
  return state_end->second = plan_.extend(head_end, tokens->second);
}

Plan::NodeId PlanWriter::write(const wording::Frame& frame) {
  const Plan::NodeId state_end = write_state(frame);
  // Under JSON scoring every question has the same long tail.
  if (auto tail = std::pair(state_end, frame.tail.key()); tail != last_tail_) {
    last_tail_ = std::move(tail);
    const std::vector<Token> tokens =
        limits_.encode(frame.tail, tokenizer_, plan_.media(), After::text);
    last_end_ = plan_.extend(state_end, tokens);
    written_ += std::ssize(tokens);
  }
  return last_end_;
}

Readout PlanWriter::read(const wording::Frame& frame, std::span<const std::vector<Token>> answers,
                         bool absolute) {
  Readout readout(plan_, write(frame), answers, absolute);
  // Questions that repeat one another add nothing to the tree, but they are work, so they count.
  written_ += readout.steps();
  check_limits();
  return readout;
}

Index PlanWriter::tap_state(const wording::Frame& frame, Index layers) {
  const Plan::NodeId end = write_state(frame);
  check_limits();
  return plan_.tap(end, std::ssize(state_tokens_.at(frame.after_state)), layers);
}

Index PlanWriter::tap_end(const wording::Frame& frame, Index layers) {
  const Plan::NodeId end =
      plan_.extend(write(frame), tokenizer_.encode(wording::kCueEnd, After::text));
  check_limits();
  return plan_.tap(end, 1, layers);
}

void PlanWriter::check_limits() const {
  if (plan_.depth() > limits_.prompt) {
    throw TooManyTokens("the prompt", plan_.depth(), limits_.prompt, limits_.prompt_set_by);
  }
  if (written_ > limits_.request) {
    throw TooManyTokens("the request", written_, limits_.request, "--max-request-tokens", false);
  }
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
