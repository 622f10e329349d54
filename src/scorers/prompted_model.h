#pragma once

#include "runtime/language_model.h"
#include "scorers/logits/compiler.h"

namespace sayso {

// A language model with all that it takes to write its prompts. The scorers that read it share it.
struct PromptedModel {
  PromptedModel(const Checkpoint& checkpoint, const EngineOptions& options);

  // See LanguageModel::lay_out. Throws if a medium would go unread.
  [[nodiscard]] std::shared_ptr<PromptMedia> lay_out(const Request& request,
                                                     std::string_view state) const {
    check_media_are_placed(request, state);
    return network.lay_out(request.media);
  }

  ModelKind kind;
  Tokenizer tokenizer;
  Recipe recipe;
  ChatFormat format;
  Compiler compiler;
  LanguageModel network;
};

// Throws unless the checkpoint is a language model's.
Tokenizer load_tokenizer(const Checkpoint& checkpoint);

}  // namespace sayso
