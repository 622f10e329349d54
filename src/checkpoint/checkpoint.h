#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/json.h"
#include "checkpoint/tensor.h"

namespace sayso {

using Tensors = std::map<std::string, Tensor, std::less<>>;

// A model's settings and tensors, from a GGUF file or a folder of safetensors files. A lone
// safetensors file has no settings, but may hold a vision or audio encoder.
struct Checkpoint {
  enum class Format { gguf, safetensors };

  static Checkpoint open(const std::filesystem::path& path);

  // Throws unless the tensor exists and has this shape.
  [[nodiscard]] const Tensor& tensor(std::string_view name, Index rows, Index width) const;
  [[nodiscard]] std::string architecture() const;

  Format format = Format::gguf;
  std::filesystem::path path;
  Json metadata;  // the GGUF's keys, or config.json
  Tensors tensors;
  std::vector<StoredFile> files;
  std::string fingerprint;  // changes when any of the files does
};

// The file names of all the parts of a split GGUF, given any one. Otherwise that name alone.
std::vector<std::string> gguf_parts(const std::string& name);

// The weight files that a model.safetensors.index.json names, once each.
std::vector<std::string> safetensors_shards(const std::filesystem::path& index);

}  // namespace sayso
