#include <algorithm>
#include <bit>
#include <map>

#include "checkpoint/byte_reader.h"
#include "checkpoint/declared_kind.h"
#include "checkpoint/formats.h"

namespace sayso {
namespace {

enum class Kind : std::uint32_t {
  u8,
  i8,
  u16,
  i16,
  u32,
  i32,
  f32,
  boolean,
  text,
  array,
  u64,
  i64,
  f64
};

constexpr std::uint64_t kLongestArray = 1 << 22;  // several times the longest list of merges

Json read_scalar(ByteReader& reader, Kind kind) {
  switch (kind) {
    case Kind::u8:
      return reader.read<std::uint8_t>();
    case Kind::i8:
      return reader.read<std::int8_t>();
    case Kind::u16:
      return reader.read<std::uint16_t>();
    case Kind::i16:
      return reader.read<std::int16_t>();
    case Kind::u32:
      return reader.read<std::uint32_t>();
    case Kind::i32:
      return reader.read<std::int32_t>();
    case Kind::u64:
      return reader.read<std::uint64_t>();
    case Kind::i64:
      return reader.read<std::int64_t>();
    case Kind::f32:
      return reader.read<float>();
    case Kind::f64:
      return reader.read<double>();
    case Kind::boolean:
      return reader.read<std::uint8_t>() != 0;
    case Kind::text:
      return reader.sized_text();
    default:
      fail(ErrorCode::bad_model, "metadata of kind {} is not supported",
           static_cast<std::uint32_t>(kind));
  }
}

Json read_value(ByteReader& reader) {
  const auto kind = reader.read<Kind>();
  if (kind != Kind::array) return read_scalar(reader, kind);
  const auto item_kind = reader.read<Kind>();
  const auto count = reader.read<std::uint64_t>();
  if (count > kLongestArray) fail(ErrorCode::bad_model, "a metadata array claims {} items", count);
  Json::array_t items;
  for (std::uint64_t i = 0; i < count; ++i) items.push_back(read_scalar(reader, item_kind));
  return items;
}

Json read_metadata(ByteReader& reader, std::uint64_t count) {
  std::map<std::string, Json> members;
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::string key(reader.sized_text());
    members[key] = read_value(reader);
  }
  Json::object_t metadata;
  metadata.reserve(members.size());
  for (auto& [key, value] : members) metadata.emplace_back(key, std::move(value));
  return metadata;
}

const WeightType& read_weight_type(ByteReader& reader, std::string_view tensor) {
  const auto id = reader.read<std::uint32_t>();
  if (const WeightType* type = find_weight_type(id)) return *type;
  static const std::map<std::uint32_t, std::string_view> others = {
      {9, "Q8_1"},   {15, "Q8_K"},  {16, "IQ2_XXS"}, {17, "IQ2_XS"}, {18, "IQ3_XXS"}, {19, "IQ1_S"},
      {21, "IQ3_S"}, {22, "IQ2_S"}, {24, "I8"},      {25, "I16"},    {26, "I32"},     {27, "I64"},
      {28, "F64"},   {29, "IQ1_M"}, {34, "TQ1_0"},   {35, "TQ2_0"},  {39, "MXFP4"}};
  throw UnsupportedModel(std::format("tensor {} has weight type {} ({}), which is not supported",
                                     tensor, id, others.contains(id) ? others.at(id) : "unknown"));
}

struct TensorEntry {
  std::string name;
  std::vector<std::uint64_t> shape;
  const WeightType* type = nullptr;
  std::uint64_t offset = 0;
};

TensorEntry read_tensor_entry(ByteReader& reader) {
  TensorEntry entry;
  entry.name = reader.sized_text();
  const auto rank = reader.read<std::uint32_t>();
  if (rank > 4) fail(ErrorCode::bad_model, "tensor {} claims {} dimensions", entry.name, rank);
  for (std::uint32_t i = 0; i < rank; ++i) entry.shape.push_back(reader.read<std::uint64_t>());
  std::reverse(entry.shape.begin(), entry.shape.end());  // GGUF lists the innermost first
  entry.type = &read_weight_type(reader, entry.name);
  entry.offset = reader.read<std::uint64_t>();
  return entry;
}

Index alignment(const Json& metadata) {
  const Json* value = find_member(metadata, "general.alignment");
  if (value == nullptr) return 32;
  if (!value->is_number_unsigned() || !std::has_single_bit(value->get<std::uint32_t>())) {
    fail(ErrorCode::bad_model, "general.alignment is not a power of two");
  }
  return value->get<std::uint32_t>();
}

std::pair<Json, std::vector<TensorEntry>> read_header(ByteReader& reader) {
  if (reader.text(4) != "GGUF") {
    fail(ErrorCode::bad_model, "not a GGUF file (for safetensors, name the model's folder)");
  }
  const auto version = reader.read<std::uint32_t>();
  if (version != 2 && version != 3) {
    fail(ErrorCode::bad_model, "GGUF version {} is not supported", version);
  }
  const auto tensor_count = reader.read<std::uint64_t>();
  Json metadata = read_metadata(reader, reader.read<std::uint64_t>());
  check_declared_kind(metadata);
  std::vector<TensorEntry> entries;
  for (std::uint64_t i = 0; i < tensor_count; ++i) entries.push_back(read_tensor_entry(reader));
  return {std::move(metadata), std::move(entries)};
}

}  // namespace

bool check_gguf_start(StoredBytes start) {
  try {
    ByteReader reader(start);
    read_header(reader);
    return true;
  } catch (const UnsupportedModel&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

FileContents parse_gguf(StoredBytes file) {
  ByteReader reader(file);
  auto [metadata, entries] = read_header(reader);
  FileContents contents{std::move(metadata), {}};
  const Index header_size = file.size() - reader.rest().size();
  const StoredBytes data = file.from(round_up(header_size, alignment(contents.metadata)));
  for (const TensorEntry& entry : entries) {
    contents.tensors.push_back(
        view_tensor(entry.name, *entry.type, entry.shape, data.from(entry.offset)));
  }
  return contents;
}

}  // namespace sayso
