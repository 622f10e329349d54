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

// Whether the first bytes of a GGUF file hold a complete, valid header. Throws UnsupportedModel as
// soon as they show that the model is unsupported.
bool check_gguf_start(StoredBytes start);

}  // namespace sayso
