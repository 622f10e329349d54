#include "checkpoint/byte_reader.h"
#include "checkpoint/formats.h"

namespace sayso {
namespace {

Tensor read_tensor(const std::string& name, const Json& entry, StoredBytes data) {
  const std::string dtype = entry.at("dtype");
  const WeightType* type = find_weight_type(dtype);
  if (type == nullptr || type->block_values != 1) {
    fail(ErrorCode::bad_model, "tensor {} has weight type {}, which is not supported", name, dtype);
  }
  const auto shape = entry.at("shape").get<std::vector<std::uint64_t>>();
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
  Tensor tensor = view_tensor(name, *type, shape, data.from(begin));
  if (std::cmp_not_equal(end - begin, tensor.data.size())) {
    fail(ErrorCode::bad_model, "tensor {} has a size that does not match its shape", name);
  }
  return tensor;
}

}  // namespace

FileContents parse_safetensors(StoredBytes file) {
  ByteReader reader(file);
  const Json header = parse_json(reader.sized_text());
  FileContents contents;
  for (const auto& [name, entry] : header.items()) {
    // Old BERT checkpoints saved position_ids, which is only 0, 1, 2...
    if (name == "__metadata__" || name.ends_with("embeddings.position_ids")) continue;
    try {
      contents.tensors.push_back(read_tensor(name, entry, reader.rest()));
    } catch (const Json::exception& error) {
      fail(ErrorCode::bad_model, "tensor {} is described wrongly: {}", name, error.what());
    }
  }
  return contents;
}

}  // namespace sayso
