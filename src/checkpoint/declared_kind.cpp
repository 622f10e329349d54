#include "checkpoint/declared_kind.h"

#include <format>

namespace sayso {
namespace {

[[noreturn]] void refuse_tuned(std::string_view sign) {
  throw UnsupportedModel(
      std::format("it is a tuned decision model ({:.200}), which is not supported: it would be "
                  "read with another "
                  "prompt than it was trained on",
                  sign));
}

}  // namespace

void check_declared_kind(const Json& metadata) {
  if (!metadata.is_object()) return;
  const std::string family =
      to_text(metadata.value("general.architecture", metadata.value("model_type", Json())));
  const bool may_be_bidirectional =
      family.contains("bert") || family.contains("diffusion") || family.contains("clip");
  for (const auto& [key, value] : metadata.get_ref<const Json::object_t&>()) {
    if (key.ends_with(".decision.type")) refuse_tuned(std::format("{} is {}", key, to_text(value)));
    if (key.starts_with("pplx_decider.") || key == "tokenizer.chat_template.systemone")
      refuse_tuned("it has " + key);
    if (may_be_bidirectional) continue;
    if (key == "text_config") check_declared_kind(value);
    if (((key.ends_with(".attention.causal") || key == "is_causal") && value == false) ||
        (key == "use_bidirectional_attention" && value == true) ||
        (key == "attention_mode" && to_text(value).contains("noncausal"))) {
      throw UnsupportedModel(
          std::format("its attention is not causal ({:.100} is {:.100}), which is not supported",
                      key, to_text(value)));
    }
  }
}

void check_files_beside(const std::function<bool(const std::string& name)>& is_there) {
  for (const std::string name : {"decider_config.json", "decision_config.json", "head.pt",
                                 "readout.safetensors", "rl_agent_config.json"}) {
    if (is_there(name)) refuse_tuned("it comes with " + name);
  }
}

}  // namespace sayso
