#include "models/reader.h"

#include <cmath>

#include "base/fail.h"

namespace sayso {

std::string_view name_within_towers(std::string_view tensor) {
  for (const char* tower : {"vision_tower.", "embed_vision.", "audio_tower.", "embed_audio.",
                            "visual.", "vision_model.", "connector."}) {
    if (const std::size_t at = tensor.find(tower); at != std::string_view::npos)
      return tensor.substr(at);
  }
  return {};
}

const Json* ModelReader::find(const Name& name) const {
  if (pick(name).empty()) return nullptr;
  const Json& all = checkpoint_.metadata;
  if (is_gguf())
    return find_member(
        all, name.gguf.starts_with('/') ? name.gguf.substr(1) : architecture() + "." + name.gguf);
  const bool outer = name.safetensors.starts_with('/');
  for (const char* scope : {outer ? "" : "/text_config/", "/"}) {
    const Json::json_pointer path(scope + name.safetensors);
    if (all.contains(path) && !all[path].is_null()) return &all[path];
  }
  return nullptr;
}

void ModelReader::refuse(const Name& name, std::string_view need) const {
  const Json* value = find(name);
  fail(ErrorCode::bad_model, "the model's setting {} is {:.100}; Sayso needs {}", pick(name),
       value != nullptr ? to_text(*value) : "missing", need);
}

Index ModelReader::count(const Name& name, std::optional<Index> fallback) const {
  constexpr Index kLargest = Index{1} << 24;  // products of two counts cannot overflow
  const Json* value = find(name);
  if (value == nullptr && fallback) return *fallback;
  if (value == nullptr || !value->is_number_integer() || value->get<Index>() < 1 ||
      value->get<Index>() > kLargest) {
    refuse(name, std::format("a whole number from 1 to {}", kLargest));
  }
  return *value;
}

Index ModelReader::count_or_zero(const Name& name) const {
  const Json* value = find(name);
  return value == nullptr || *value == 0 ? 0 : count(name);
}

float ModelReader::number(const Name& name, std::optional<float> fallback) const {
  const Json* value = find(name);
  if (value == nullptr && fallback) return *fallback;
  if (value == nullptr || !value->is_number() || !(*value > 1e-30 && *value < 1e30)) {
    refuse(name, "a positive number");
  }
  return *value;
}

std::string ModelReader::text(const Name& name, std::string_view fallback) const {
  const Json* value = find(name);
  if (value != nullptr && !value->is_string()) refuse(name, "text");
  return value != nullptr ? value->get<std::string>() : std::string(fallback);
}

bool ModelReader::flag(const Name& name, bool fallback) const {
  const Json* value = find(name);
  if (value != nullptr && !value->is_boolean()) refuse(name, "true or false");
  return value != nullptr ? value->get<bool>() : fallback;
}

void ModelReader::require(const Name& name, const Json& value) const {
  if (const Json* found = find(name); found != nullptr && *found != value) {
    refuse(name, to_text(value));
  }
}

bool ModelReader::has_weights(const Name& module) const {
  return checkpoint_.tensors.contains(pick(module) + ".weight");
}

Index ModelReader::rows_of(const Name& module) const {
  return has_weights(module) ? checkpoint_.tensors.at(pick(module) + ".weight").rows : 0;
}

Index ModelReader::size_of(const Name& module) const {
  return has_weights(module)
             ? rows_of(module) * checkpoint_.tensors.at(pick(module) + ".weight").width
             : 0;
}

const Tensor& ModelReader::take(const std::string& name, Index rows, Index width) {
  used_.insert(name);
  return checkpoint_.tensor(name, rows, width);
}

const Tensor& ModelReader::weights(const Name& module, Index rows, Index width) {
  return take(pick(module) + ".weight", rows, width);
}

Norm ModelReader::norm(const Name& module, Index width, float epsilon) {
  return {weights(module, 1, width).decode(), epsilon};
}

LayerNorm ModelReader::layer_norm(const Name& module, Index width, float epsilon) {
  return {weights(module, 1, width).decode(), take(pick(module) + ".bias", 1, width).decode(),
          epsilon};
}

LinearSpec::Part ModelReader::part(const Name& module, Index outputs, Index inputs) {
  const Index rows = rows_of(module);
  const bool folded =
      outputs > 0 && rows % outputs == 0 && size_of(module) == outputs * inputs && rows > 0;
  LinearSpec::Part part{
      folded ? weights(module, rows, outputs * inputs / rows) : weights(module, outputs, inputs),
      {},
      {}};
  part.weights.rows = outputs;
  part.weights.width = inputs;
  products_ += outputs * inputs;
  const std::string bias = pick(module) + ".bias";
  if (checkpoint_.tensors.contains(bias)) part.bias = take(bias, 1, outputs).decode();
  return part;
}

void ModelReader::ignore(const Name& module) {
  if (pick(module).empty()) return;
  for (const auto& [name, tensor] : checkpoint_.tensors) {
    if (name.contains(pick(module))) used_.insert(name);
  }
}

void ModelReader::check_all_used() const {
  for (const auto& [name, tensor] : checkpoint_.tensors) {
    // Skips tower tensors that still have the whole model's prefix: a language model needs none.
    const std::size_t within = name_within_towers(name).size();
    if (!used_.contains(name) && (within == 0 || within == name.size())) {
      fail(ErrorCode::bad_model, "tensor {} has no place in a {} model with these settings", name,
           architecture());
    }
  }
}

}  // namespace sayso
