#pragma once

#include "base/json.h"
#include "sayso/engine.h"

namespace sayso::wasm {

// The routes that the page calls, and two more that take {"path", "name"}: /check, which needs only
// the headers of a model's weights, and /load, which must end before any other call starts.
class Tab {
 public:
  Json answer(std::string_view path, std::string_view text, const std::stop_token& stop);

 private:
  Json load(const std::string& model, const std::string& name);

  std::unique_ptr<Engine> engine_;
};

}  // namespace sayso::wasm
