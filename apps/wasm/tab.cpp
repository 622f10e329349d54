#include "wasm/tab.h"

#include "base/fail.h"
#include "wasm/room.h"
#include "wire/comparison.h"
#include "wire/systemone.h"

namespace sayso::wasm {

Json Tab::answer(std::string_view path, std::string_view text, const std::stop_token& stop) {
  const Json json = parse_json(text, kRequestLimits);
  const Field body(json);
  if (path == "/check") return room_for_cache(body["path"].text());
  if (path == "/load") return load(body["path"].text(), body["name"].text());
  if (!engine_) fail(ErrorCode::unavailable, "no model is loaded");

  Request request = read_request(body);
  if (path == "/v1/systemone") {
    return reply_json(request, engine_->decide(request, stop), ConfidenceRule::typesafe);
  }
  if (path == "/v1/systemone/dry-run") {
    request.explain = !body["prompts"] || body["prompts"].flag();
    return dry_run_json(engine_->dry_run(request), engine_->info().max_context);
  }
  if (path == "/api/compare") {
    return comparison_json(request, engine_->compare(request, stop), ConfidenceRule::typesafe);
  }
  fail(ErrorCode::not_found, "there is no route {} in a tab", path);
}

Json Tab::load(const std::string& model, const std::string& name) {
  EngineOptions options;
  options.name = name;
  options.memory = room_for_cache(model);
  options.keep_packed = false;
  options.towers = false;
  engine_ = std::make_unique<Engine>(model, options);
  const EngineInfo& info = engine_->info();
  return {{"threads", info.threads}, {"max_context", info.max_context}};
}

}  // namespace sayso::wasm
