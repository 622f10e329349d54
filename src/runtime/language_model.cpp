#include "runtime/language_model.h"

#include "base/fail.h"
#include "runtime/generator.h"

namespace sayso {

LanguageModel::LanguageModel(const Checkpoint& checkpoint, const EngineOptions& options,
                             const Tokenizer& tokenizer, const ChatFormat& format,
                             const std::vector<std::vector<Token>>& presets)
    : tokenizer_(tokenizer),
      format_(format),
      perception_(checkpoint, options),
      runner_(checkpoint, options, presets, perception_.towers().longest_run),
      info_(runner_.info()),
      limits_{info_.max_context, info_.context_limited_by, options.max_request_tokens} {
  info_.first_token = presets.front().front();
  info_.chat_format = format.name;
  info_.fingerprint += perception_.fingerprint();
  info_.sees = perception_.towers().vision != nullptr;
  if (info_.sees) info_.page_tokens = perception_.page_tokens();
  info_.hears = perception_.towers().audio != nullptr;
  for (const Tower* tower : {perception_.towers().vision.get(), perception_.towers().audio.get()}) {
    if (tower != nullptr && tower->width() != runner_.shape().width) {
      fail(ErrorCode::bad_model,
           "the tower makes rows of {} values and the model takes {}, so it is another model's",
           tower->width(), runner_.shape().width);
    }
  }
}

std::vector<std::vector<float>> LanguageModel::read(std::span<const std::vector<Token>> prompts,
                                                    const std::vector<Token>& candidates, Mode mode,
                                                    const std::stop_token& stop) {
  auto plan = std::make_shared<Plan>();
  for (const std::vector<Token>& prompt : prompts) {
    if (prompt.empty()) fail(ErrorCode::invalid, "a read needs at least one token");
    plan->read(plan->extend(Plan::kRoot, prompt), candidates);
  }
  std::vector<std::vector<float>> logits;
  for (Reading& reading : runner_.submit(plan, stop, mode == Mode::independent).get().readings)
    logits.push_back(std::move(reading.logits));
  return logits;
}

Generation LanguageModel::generate(std::vector<Token> prompt, const Media& media,
                                   const std::shared_ptr<PromptMedia>& laid_out,
                                   const GenerationOptions& options, const std::stop_token& stop,
                                   const std::function<bool(const std::string&)>& complete) {
  if (std::ssize(prompt) > limits_.prompt)
    throw TooManyTokens("the prompt", std::ssize(prompt), limits_.prompt, limits_.prompt_set_by);
  perception_.encode(media, laid_out.get(), stop);
  return Generator(runner_, tokenizer_, format_)
      .run(std::move(prompt), laid_out, options, stop, complete);
}

Generation LanguageModel::chat(const std::vector<Message>& messages,
                               const GenerationOptions& options, const std::stop_token& stop) {
  const Prompt prompt = format_.open(messages, Role::assistant);
  limits_.check_bytes(prompt.bytes(), tokenizer_);
  Media all;
  for (const Message& message : messages)
    all.insert(all.end(), message.media.begin(), message.media.end());
  const std::shared_ptr<PromptMedia> media = lay_out(all);
  std::vector<Token> tokens = limits_.encode(prompt, tokenizer_, media.get());
  if (tokens.empty()) fail(ErrorCode::invalid, "the conversation is empty");
  return generate(std::move(tokens), all, media, options, stop);
}

}  // namespace sayso
