#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <stop_token>

#include "sayso/decision.h"
#include "sayso/error.h"
#include "sayso/generation.h"
#include "sayso/options.h"

namespace sayso {

// A loaded model. Any number of threads may call it at once, and their work is batched together.
// After a stop is requested, a call throws within one forward pass.
class Engine {
 public:
  // `model` is a GGUF file or a folder of safetensors; see ModelStore for names on the hub. It
  // may be empty if there is an encoder, and then only a profile's encoder heads can answer.
  explicit Engine(const std::filesystem::path& model, const EngineOptions& options = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  Reply decide(const Request& request, const std::stop_token& stop = {});

  // Queues the work and returns, so that one thread can fill batches with many requests. Work that
  // is pending when the engine is destroyed is cancelled.
  std::future<Reply> start(const Request& request, const std::stop_token& stop = {});

  // Likewise the request's questions about each of these states, in place of its own. A state that
  // is refused throws from its own future. Every answer is what that state would get alone.
  std::vector<std::future<Reply>> start_many(const Request& request,
                                             std::span<const std::string> states,
                                             const std::stop_token& stop = {});
  std::vector<std::future<Reply>> start_many(const Request& request, std::span<const State> states,
                                             const std::stop_token& stop = {});

  // The prompts and token counts of a request, without running it.
  [[nodiscard]] Reply dry_run(const Request& request) const;

  // For each prompt, the logits of `candidates` as the token that follows it.
  std::vector<std::vector<float>> read(std::span<const std::vector<std::int32_t>> prompts,
                                       const std::vector<std::int32_t>& candidates,
                                       Mode mode = Mode::shared, const std::stop_token& stop = {});

  // The model's next turn in a conversation.
  Generation chat(const std::vector<Message>& messages, const GenerationOptions& options = {},
                  const std::stop_token& stop = {});

  // The baseline: the model writes the request's answers as JSON, token by token.
  WrittenAnswers write_answers(const Request& request, const std::stop_token& stop = {});

  // Answers from the logits with a cold prefix cache, then by generation, which may hit the cache.
  Comparison compare(Request request, const std::stop_token& stop = {});

  [[nodiscard]] const EngineInfo& info() const;
  [[nodiscard]] EngineLoad load() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// The name by which replies call the model at a path.
std::string model_name(const std::filesystem::path& model);

}  // namespace sayso
