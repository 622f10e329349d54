#include "scorers/prompted_model.h"

#include "base/fail.h"

namespace sayso {
namespace {

// DiffusionGemma's turns start with an empty thought, whatever its template does.
ChatFormat format_of(const PromptedModel& model, const std::string& name) {
  const bool diffusion = model.kind == ModelKind::diffusion;
  ChatFormat format = ChatFormat::select(model.tokenizer, model.recipe.chat_formats,
                                         diffusion && name == "auto" ? "gemma4" : name);
  if (diffusion) format.no_thinking = format.empty_thought;
  return format;
}

// A diffusion model's prompts have little in common but their first token.
std::vector<std::vector<Token>> presets_of(const PromptedModel& model) {
  std::vector<std::vector<Token>> presets = model.compiler.presets();
  if (model.kind == ModelKind::diffusion) presets = {{presets.front().front()}};
  return presets;
}

}  // namespace

Tokenizer load_tokenizer(const Checkpoint& checkpoint) {
  if (kind_of(checkpoint) == ModelKind::encoder) {
    fail(ErrorCode::bad_model, "{} is a sentence encoder, not a language model",
         checkpoint.path.string());
  }
  return Tokenizer(checkpoint.format == Checkpoint::Format::gguf
                       ? tokenizer_from_gguf(checkpoint.metadata)
                       : tokenizer_from_folder(checkpoint.path));
}

PromptedModel::PromptedModel(const Checkpoint& checkpoint, const EngineOptions& options)
    : kind(kind_of(checkpoint)),
      tokenizer(load_tokenizer(checkpoint)),
      recipe(recipe_for(checkpoint, tokenizer, options.recipe)),
      format(format_of(*this, options.chat_format)),
      compiler(tokenizer, recipe, format, options.settings),
      network(checkpoint, options, tokenizer, format, presets_of(*this)) {
  compiler.set_model_context(network.info().model_context);
  if (std::min(recipe.exit_layers.noul, recipe.exit_layers.letters) != kAllLayers &&
      !network.runner().shape().exits_early) {
    fail(ErrorCode::invalid,
         "the recipe's exit_layers need a Llama-like model without sliding windows");
  }
  if (options.chat_format == "auto" && !format.is_chat()) {
    options.notify(spell_options(
        "the model has no chat template, so it is given plain text; `chat_format` names its "
        "format, or none"));
  }
}

}  // namespace sayso
