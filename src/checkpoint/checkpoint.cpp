#include "checkpoint/checkpoint.h"

#include <sys/stat.h>

#include <cstdio>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/system.h"
#include "checkpoint/declared_kind.h"
#include "checkpoint/formats.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;

// Reading gigabytes to identify them would cost more than starting does. A file's change time
// moves with every write and cannot be set back, so it serves instead.
std::string identify(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail_on_file("open", path, ErrorCode::not_found);
  return std::format("{}:{}:{}.{};", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

void add_file(Checkpoint& checkpoint, const fs::path& path, FileContents (*parse)(StoredBytes)) {
  checkpoint.fingerprint += identify(path);
  const StoredFile& file = checkpoint.files.emplace_back(path, can_map_files());
  try {
    FileContents contents = parse(file.bytes());
    if (checkpoint.metadata.is_null()) checkpoint.metadata = std::move(contents.metadata);
    for (Tensor& tensor : contents.tensors) {
      const std::string name = tensor.name;
      if (!checkpoint.tensors.emplace(name, std::move(tensor)).second) {
        fail(ErrorCode::bad_model, "tensor {} occurs twice", name);
      }
    }
  } catch (const Error& error) {
    fail(ErrorCode::bad_model, "{}: {}", path.string(), error.what());
  }
}

}  // namespace

Checkpoint Checkpoint::open(const fs::path& path) {
  Checkpoint checkpoint;
  checkpoint.path = path;
  if (path.extension() == ".safetensors") {
    checkpoint.format = Format::safetensors;
    checkpoint.metadata = {{"model_type", "a shard without its config.json"}};
    add_file(checkpoint, path, parse_safetensors);
    return checkpoint;
  }
  const fs::path folder = fs::is_directory(path) ? path : path.parent_path();
  check_files_beside([&](const std::string& name) { return fs::exists(folder / name); });
  if (!fs::is_directory(path)) {
    for (const std::string& part : gguf_parts(path.filename())) {
      add_file(checkpoint, folder / part, parse_gguf);
    }
    return checkpoint;
  }
  checkpoint.format = Format::safetensors;
  checkpoint.fingerprint = identify(path / "config.json");
  checkpoint.metadata = read_model_json(path / "config.json");
  check_declared_kind(checkpoint.metadata);
  if (const Json* quantisation = find_member(checkpoint.metadata, "quantization_config")) {
    const Json* method = find_member(*quantisation, "quant_method");
    fail(ErrorCode::bad_model,
         "{}: weights quantised by the method {} are not supported; use the original or a GGUF",
         path.string(), method != nullptr ? to_text(*method) : "in quantization_config");
  }
  std::vector<std::string> shards = {"model.safetensors"};
  const fs::path index = path / "model.safetensors.index.json";
  if (!fs::exists(path / shards[0]) && fs::exists(index)) shards = safetensors_shards(index);
  for (const std::string& shard : shards) add_file(checkpoint, path / shard, parse_safetensors);
  return checkpoint;
}

const Tensor& Checkpoint::tensor(std::string_view name, Index rows, Index width) const {
  const auto found = tensors.find(name);
  if (found == tensors.end()) fail(ErrorCode::bad_model, "the model has no tensor {}", name);
  const Tensor& tensor = found->second;
  if (tensor.rows != rows || tensor.width != width) {
    fail(ErrorCode::bad_model, "tensor {} is {} x {}, but the model's settings call for {} x {}",
         name, tensor.rows, tensor.width, rows, width);
  }
  return tensor;
}

std::string Checkpoint::architecture() const {
  const char* key = format == Format::gguf ? "general.architecture" : "model_type";
  const Json* name = find_member(metadata, key);
  if (name == nullptr || !name->is_string()) {
    fail(ErrorCode::bad_model, "the model does not name its architecture in {}", key);
  }
  return *name;
}

std::vector<std::string> gguf_parts(const std::string& name) {
  constexpr std::size_t kSuffix = std::string_view("-00001-of-00002.gguf").size();
  const std::string stem = name.substr(0, name.size() - std::min(name.size(), kSuffix));
  unsigned count = 0;
  int matched = 0;
  std::sscanf(name.c_str() + stem.size(), "-%*5u-of-%5u.gguf%n", &count, &matched);
  if (matched != kSuffix || count == 0 || count > 99999) return {name};
  std::vector<std::string> parts;
  for (unsigned part = 1; part <= count; ++part) {
    parts.push_back(std::format("{}-{:05}-of-{:05}.gguf", stem, part, count));
  }
  return parts;
}

std::vector<std::string> safetensors_shards(const fs::path& index) {
  const Json contents = read_model_json(index);
  const Json* files = find_member(contents, "weight_map");
  if (files == nullptr) fail(ErrorCode::bad_model, "{} has no weight_map", index.string());
  std::set<std::string> shards;
  for (const Json& file : *files) {
    if (!file.is_string() || fs::path(file.get<std::string>()).has_parent_path()) {
      fail(ErrorCode::bad_model, "{} names {}, which is not a file beside it", index.string(),
           to_text(file));
    }
    shards.insert(file.get<std::string>());
  }
  return {shards.begin(), shards.end()};
}

}  // namespace sayso
