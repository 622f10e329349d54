#pragma once

#include <optional>
#include <set>
#include <string>

#include "backend/backend.h"
#include "checkpoint/checkpoint.h"

namespace sayso {

// What a setting or a tensor is called in each format. In a setting's name, "a/b" is member b of a,
// which may lie in text_config. A GGUF key goes without the architecture's prefix. A name that
// starts with a slash is looked for only as it stands. An empty name is never found.
struct Name {
  std::string safetensors;
  std::string gguf;

  friend Name operator+(const Name& a, const Name& b) {
    return {a.safetensors + b.safetensors, a.gguf + b.gguf};
  }
};

// For a vision or audio tower's tensor in safetensors, its name from the tower on. Else empty.
std::string_view name_within_towers(std::string_view tensor);

// Reads a family's settings and weights from either format, and checks types, ranges and shapes.
class ModelReader {
 public:
  explicit ModelReader(const Checkpoint& checkpoint) : checkpoint_(checkpoint) {}

  [[nodiscard]] bool is_gguf() const { return checkpoint_.format == Checkpoint::Format::gguf; }
  [[nodiscard]] std::string architecture() const { return checkpoint_.architecture(); }

  // Without a fallback, a missing setting is an error. Counts and numbers must be positive.
  [[nodiscard]] const Json* find(const Name& name) const;
  [[nodiscard]] Index count(const Name& name, std::optional<Index> fallback = {}) const;
  [[nodiscard]] Index count_or_zero(const Name& name) const;
  [[nodiscard]] float number(const Name& name, std::optional<float> fallback = {}) const;
  [[nodiscard]] std::string text(const Name& name, std::string_view fallback) const;
  [[nodiscard]] bool flag(const Name& name, bool fallback) const;
  // Refuses a model whose setting is present with any other value.
  void require(const Name& name, const Json& value) const;

  // These take a module's name, and add ".weight" or ".bias".
  [[nodiscard]] bool has_weights(const Name& module) const;
  [[nodiscard]] Index rows_of(const Name& module) const;
  [[nodiscard]] Index size_of(const Name& module) const;  // in values
  const Tensor& weights(const Name& module, Index rows, Index width);
  Norm norm(const Name& module, Index width, float epsilon);
  LayerNorm layer_norm(const Name& module, Index width, float epsilon);
  // With a bias, if any. A convolution's weights count as [outputs, all of their other dimensions].
  LinearSpec::Part part(const Name& module, Index outputs, Index inputs);

  const Tensor& tensor(const Name& name, Index rows, Index width) {
    return take(pick(name), rows, width);
  }  // by its whole name
  const Tensor& tensor(const Name& name, Index width) {  // with any number of rows
    return tensor(name, has_tensor(name) ? checkpoint_.tensors.at(pick(name)).rows : 0, width);
  }
  [[nodiscard]] bool has_tensor(const Name& name) const {
    return checkpoint_.tensors.contains(pick(name));
  }
  [[nodiscard]] Index products() const { return products_; }  // matmul weights read so far

  // A tensor that was neither read nor ignored is an error: the architecture is not what we run.
  void ignore(const Name& module);
  void check_all_used() const;

 private:
  [[nodiscard]] const std::string& pick(const Name& name) const {
    return is_gguf() ? name.gguf : name.safetensors;
  }
  [[noreturn]] void refuse(const Name& name, std::string_view need) const;
  const Tensor& take(const std::string& name, Index rows, Index width);

  const Checkpoint& checkpoint_;
  std::set<std::string, std::less<>> used_;
  Index products_ = 0;
};

}  // namespace sayso
