#pragma once

#include <functional>

#include "base/json.h"
#include "sayso/error.h"

// Checkpoints that would load like a plain language model, and then answer wrongly.
namespace sayso {

// A valid model that uses something which Sayso does not implement.
class UnsupportedModel : public Error {
 public:
  explicit UnsupportedModel(const std::string& message) : Error(ErrorCode::bad_model, message) {}
};

// These throw for a model that was tuned for a prompt of its own, or whose attention is not causal.
void check_declared_kind(const Json& metadata);  // a GGUF's keys, or config.json
void check_files_beside(const std::function<bool(const std::string& name)>& is_there);

}  // namespace sayso
