#pragma once

#include <vector>

#include "base/json.h"
#include "checkpoint/tensor.h"

namespace sayso {

struct FileContents {
  Json metadata;
  std::vector<Tensor> tensors;  // views into the file's bytes
};

// Neither parser trusts a count, a size or an offset.
FileContents parse_gguf(StoredBytes file);
FileContents parse_safetensors(StoredBytes file);

}  // namespace sayso
