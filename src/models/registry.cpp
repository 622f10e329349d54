
#include "base/fail.h"
#include "base/join.h"
#include "models/bert/bert.h"
#include "models/gemma4/gemma4.h"
#include "models/gemma4/towers.h"
#include "models/llama/llama.h"
#include "models/model.h"
#include "models/qwen35/qwen35.h"
#include "models/qwen35/towers.h"
#include "models/smolvlm/towers.h"

namespace sayso {
namespace {

struct Family {
  std::string_view architecture;
  std::unique_ptr<Model> (*load)(const Checkpoint&, Backend&);
  Towers (*load_towers)(ModelReader&, const TowerOptions&) = nullptr;
  ModelKind kind = ModelKind::language_model;
};

constexpr Family kFamilies[] = {
    {"llama", llama::load},
    {"qwen2", llama::load},
    {"qwen3", llama::load},
    {"smollm3", llama::load},
    {"idefics3", llama::load, smolvlm::load_towers},
    {"qwen3_5", qwen35::load, qwen35::load_towers},
    {"qwen3_5_text", qwen35::load, qwen35::load_towers},
    {"qwen35", qwen35::load, qwen35::load_towers},
    {"gemma4", gemma4::load, gemma4::load_towers},
    {"gemma4_text", gemma4::load, gemma4::load_towers},
    {"diffusion_gemma", gemma4::load_diffusion, gemma4::load_towers, ModelKind::diffusion},
    {"diffusion-gemma", gemma4::load_diffusion, gemma4::load_towers, ModelKind::diffusion},
    {"bert", bert::load, nullptr, ModelKind::encoder},
};

const Family& family_of(const Checkpoint& checkpoint) {
  const std::string architecture = checkpoint.architecture();
  std::vector<std::string_view> known;
  for (const Family& family : kFamilies) {
    if (family.architecture == architecture) return family;
    known.push_back(family.architecture);
  }
  fail(ErrorCode::bad_model, "the architecture \"{}\" is not supported; Sayso runs {}",
       architecture, join(known, ", "));
}

}  // namespace

std::unique_ptr<Model> load_model(const Checkpoint& checkpoint, Backend& backend) {
  return family_of(checkpoint).load(checkpoint, backend);
}

ModelKind kind_of(const Checkpoint& checkpoint) {
  return family_of(checkpoint).kind;
}

Checkpoint towers_in(Checkpoint checkpoint) {
  Tensors all = std::exchange(checkpoint.tensors, {});
  if (checkpoint.architecture() == "clip") checkpoint.tensors.swap(all);  // an mmproj file
  for (const auto& [name, tensor] : all) {
    if (const std::string_view within = name_within_towers(name); !within.empty())
      checkpoint.tensors.emplace(within, tensor);
  }
  checkpoint.path += " towers";  // which keeps their packed weights apart
  return checkpoint;
}

Towers load_towers(const Checkpoint& language_model, const Checkpoint& towers,
                   const TowerOptions& options) {
  const auto load = family_of(language_model).load_towers;
  ModelReader reader(towers);
  Towers loaded = load != nullptr ? load(reader, options) : Towers();
  if (!loaded.vision && !loaded.audio) {
    fail(ErrorCode::bad_model, "the tensors of `mmproj` are no tower of a {} model",
         language_model.architecture());
  }
  reader.check_all_used();
  return loaded;
}

}  // namespace sayso
