#include "server/api.h"

#include <format>

#include "base/system.h"
#include "server/embedded.h"
#include "server/footprint.h"
#include "server/http/body.h"
#include "server/playground.h"
#include "server/uploads.h"
#include "text/unicode.h"
#include "wire/comparison.h"
#include "wire/openai_chat.h"
#include "wire/openai_decisions.h"
#include "wire/systemone.h"

namespace sayso::server {

struct Api::Route {
  std::string_view path;
  HttpResponse (Api::*at_once)();    // on the network's thread
  HttpResponse (Api::*work)(Call&);  // or else on a worker
  bool needs_key;
  Dialect dialect = Dialect::typesafe;
  bool posted = work != nullptr;
};

namespace {

constexpr Index kLargeRequest = 2 << 20;  // bytes
constexpr Index kBodiesAtOnce = 8;        // of the largest size; smaller ones share that room

// "org/name:file.gguf" is also known as "org/name", "name", "file.gguf" and "file".
bool names_model(std::string_view wanted, std::string_view loaded) {
  const std::string name = ascii_lowered(wanted);
  const std::string whole = ascii_lowered(loaded);
  const std::filesystem::path repository = whole.substr(0, whole.find(':'));
  const std::filesystem::path file = whole.substr(whole.find_last_of(":/") + 1);
  return name.empty() || name.starts_with("jev-") || name == "gpt-6-luna" || name == whole ||
         name == repository.string() || name == repository.filename().string() ||
         name == file.string() || name + ".gguf" == file.string();
}

}  // namespace

const Api::Route* Api::find_route(std::string_view path) {
  static constexpr Route kRoutes[] = {
      {"/v1/systemone", nullptr, &Api::systemone, true},
      {"/v1/systemone/dry-run", nullptr, &Api::dry_run, true},
      {"/v1/decisions", nullptr, &Api::decisions, true, Dialect::openai},
      {"/v1/chat/completions", nullptr, &Api::chat, true, Dialect::openai},
      {"/api/compare", nullptr, &Api::compare, true},
      {"/api/upload", nullptr, &Api::upload, true, Dialect::uploads},
      {kUploadsPath, nullptr, &Api::download, true, Dialect::uploads, false},
      {"/v1/models", &Api::models, nullptr, true},
      {"/metrics", &Api::scrape, nullptr, true},
      {"/health", &Api::health, nullptr, false},
      {"/ready", &Api::ready, nullptr, false},
      {"/openapi.json", &Api::openapi, nullptr, false},
  };
  const Route* found = std::ranges::find(
      kRoutes, path.starts_with(kUploadsPath) ? kUploadsPath : path, &Route::path);
  return found == std::end(kRoutes) ? nullptr : found;
}

Api::Api(const Options& options, bool on_loopback)
    : options_(options),
      guard_(options, on_loopback),
      contents_(options.media),
      uploads_(options.uploads),
      queue_(options.max_queue, "admitted requests", "the queue (--max-queue)"),
      body_bytes_(kBodiesAtOnce * options.max_body, "large bodies in progress",
                  "eight times --max-body"),
      parsed_bytes_(options.request_memory / 2, "requests in progress", "--request-memory"),
      media_bytes_(options.media_memory, "attachments in progress", "--media-memory"),
      plan_bytes_(options.request_memory / 2, "requests in progress", "--request-memory") {}

void Api::load_model() {
  std::shared_ptr<Engine> fresh = options_.load_engine();
  const std::vector<Token> prompt = {fresh->info().first_token, 0};
  if (fresh->info().max_context >= std::ssize(prompt)) {
    fresh->read({&prompt, 1}, {0});  // starts the threads
  }
  const std::scoped_lock lock(mutex_);
  engine_.swap(fresh);
}

std::shared_ptr<Engine> Api::engine() const {
  const std::scoped_lock lock(mutex_);
  return engine_;
}

std::shared_ptr<Engine> Api::engine_for(const std::string& model) const {
  std::shared_ptr<Engine> current = engine();
  if (!names_model(model, current->info().name)) {
    throw HttpError(404, std::format("there is no model \"{:.100}\" here; ask for jev-latest or {}",
                                     model, current->info().name));
  }
  return current;
}

std::optional<HttpResponse> Api::answer_head(const HttpRequest& request) {
  guard_.check_site(request);
  const Route* route = find_route(request.path);
  if (route == nullptr) {
    std::optional<HttpResponse> file = playground_file(request.path);
    if (file && (request.method == "GET" || request.method == "HEAD")) return file;
    throw HttpError(404, "there is no such route; /openapi.json lists them");
  }
  const std::string allowed = route->posted ? "POST" : "GET";
  if (request.method == "OPTIONS") {
    return HttpResponse{.status = 204, .headers = {{"Allow", allowed}}};
  }
  if (request.method != allowed && !(request.method == "HEAD" && !route->posted)) {
    HttpResponse response = refuse(request, HttpError(405, "this route takes " + allowed));
    response.headers.emplace_back("Allow", allowed);
    return response;
  }
  if (route->needs_key) guard_.check_key(request);
  if (route->at_once != nullptr) return (this->*route->at_once)();
  check_content_type(request);
  return std::nullopt;
}

HttpResponse Api::answer(Call& call) {
  HttpResponse response = work_on(call);
  // Each worker has a heap of its own, which would stay as large as its largest request.
  if (call.bytes.drawn() + call.parsed.drawn() + call.plan.drawn() > kLargeRequest)
    release_free_memory();
  call.parsed.keep(0);
  call.plan.keep(0);
  return response;
}

HttpResponse Api::work_on(Call& call) {
  try {
    decode_body(call.request, options_.max_body, call.bytes);
    return (this->*find_route(call.request.path)->work)(call);
  } catch (const std::exception& error) {
    HttpResponse response = refuse(call.request, error);
    // The messages of other errors may quote the request.
    if (response.status == 500 && dynamic_cast<const Error*>(&error) != nullptr) {
      options_.log(error.what());
    }
    return response;
  }
}

HttpResponse Api::refuse(const HttpRequest& request, const std::exception& error) {
  const Route* route = find_route(request.path);
  return error_response(error, route != nullptr ? route->dialect : Dialect::typesafe);
}

void Api::decorate(const HttpRequest& request, HttpResponse& response) const {
  response.headers.insert(response.headers.end(), {{"x-request-id", request.id},
                                                   {"x-typesafe-request-id", request.id},
                                                   {"X-Content-Type-Options", "nosniff"},
                                                   {"Cache-Control", "no-store"}});
  guard_.add_cors_headers(request, response);
}

void Api::record(const HttpRequest& request, int status, double seconds) {
  const Route* known = find_route(request.path);
  const std::string route(known != nullptr ? known->path : "other");
  metrics_.count_request(route, status, seconds);
  if (options_.log_requests || status == 500) {
    options_.log(std::format("{} {} {} {:.1f} ms", request.id, route, status, 1000 * seconds));
  }
}

// The body goes, unless `others` points into it.
Json Api::json_of(Call& call, Parts* others) {
  const std::string_view text = json_in(call.request, others);
  call.parsed.await(footprint_of_json(text), call.stop.get_token());
  Json json = parse_json(text, kRequestLimits);
  if (others == nullptr) std::string().swap(call.request.body);
  return json;
}

void Api::await_room_to_plan(const Request& request, Call& call) const {
  call.plan.await(
      footprint_of_plan(request, options_.engine.settings, options_.engine.max_request_tokens),
      call.stop.get_token());
}

Evidence Api::evidence_of(std::vector<Attachment> files, const Engine& model, Call& call) {
  for (const Attachment& file : files) call.bytes.draw(std::ssize(file.bytes));
  return {files, contents_, Senses(model.info()), call.stop.get_token(),
          [&](Index bytes) { call.media.draw(bytes); }};
}

Api::Prepared Api::prepare(Call& call) {
  Parts parts;
  Json body = json_of(call, &parts);
  const auto start = std::chrono::steady_clock::now();
  std::vector<Attachment> files = take_attachments(body, &uploads_, std::move(parts));
  std::string().swap(call.request.body);
  Prepared prepared{read_request(Field(body))};
  prepared.engine = engine_for(prepared.request.model);
  if (const Json* prompts = find_member(body, "prompts"))
    prepared.prompts = prompts->is_boolean() ? *prompts : Json("");
  body = Json();
  call.parsed.keep(footprint_of(prepared.request));
  const Evidence evidence = evidence_of(std::move(files), *prepared.engine, call);
  evidence.add_to(prepared.request);
  prepared.attachments = evidence.diagnostics();
  await_room_to_plan(prepared.request, call);
  prepared.milliseconds = milliseconds_since(start);
  return prepared;
}

HttpResponse Api::systemone(Call& call) {
  const auto [request, model, attachments, milliseconds, prompts] = prepare(call);
  Reply reply = model->decide(request, call.stop.get_token());
  reply.preparation_ms += milliseconds;
  HttpResponse response{200, to_text(reply_json(request, reply, options_.confidence, attachments))};
  response.headers = {{"Server-Timing", std::format("prepare;dur={:.3f}, model;dur={:.3f}",
                                                    reply.preparation_ms, reply.inference_ms)},
                      {"x-sayso-computed-tokens", std::to_string(reply.computed_tokens)}};
  return response;
}

HttpResponse Api::dry_run(Call& call) {
  auto [request, model, attachments, milliseconds, prompts] = prepare(call);
  request.explain = prompts.is_null() || Field(prompts).tagged("prompts").flag();
  const std::scoped_lock one_at_a_time(
      dry_run_mutex_);  // a listing can be far larger than its request
  std::string text = to_text(dry_run_json(model->dry_run(request), model->info().max_context));
  call.bytes.draw(std::ssize(text));
  return {200, std::move(text)};
}

HttpResponse Api::compare(Call& call) {
  const Prepared prepared = prepare(call);
  const Comparison comparison = prepared.engine->compare(prepared.request, call.stop.get_token());
  return {200, to_text(comparison_json(prepared.request, comparison, options_.confidence,
                                       prepared.attachments))};
}

HttpResponse Api::decisions(Call& call) {
  const Json body = json_of(call);
  DecisionsRequest request = read_decisions_request(Field(body));
  const std::shared_ptr<Engine> model = engine_for(request.model);
  evidence_of(std::move(request.attachments), *model, call).add_to(request);
  await_room_to_plan(request, call);
  const Reply reply = model->decide(request, call.stop.get_token());
  return {200, to_text(decisions_reply(body, request, reply, options_.confidence))};
}

HttpResponse Api::chat(Call& call) {
  ChatRequest request = read_chat_request(Field(json_of(call)));
  const std::shared_ptr<Engine> model = engine_for(request.model);
  const Evidence evidence = evidence_of(std::move(request.attachments), *model, call);
  Index bytes = 0;
  for (Message& message : request.messages) {
    evidence.add_to(message);
    bytes += std::ssize(message.text);
  }
  call.plan.await(footprint_of_tokenizing(bytes), call.stop.get_token());
  return complete_chat(*model, std::move(request), call.request.id, call.stream,
                       call.stop.get_token());
}

HttpResponse Api::upload(Call& call) {
  return server::upload(uploads_,
                        parse_multipart(call.request.header("content-type"), call.request.body),
                        options_.media.max_attachment);
}

HttpResponse Api::download(Call& call) {
  HttpResponse response = server::download(uploads_, call.request.path.substr(kUploadsPath.size()));
  call.bytes.draw(std::ssize(response.body));
  return response;
}

void Api::remove_expired_uploads() const {
  try {
    uploads_.remove_expired();
  } catch (const std::exception& error) {
    options_.log(std::format("expired uploads were not removed: {}", error.what()));
  }
}

HttpResponse Api::models() {
  const std::string loaded = engine()->info().name;
  const std::string date = std::format("{:%F}", std::chrono::system_clock::from_time_t(started_));
  Json body = {{"models", Json::array()}, {"object", "list"}, {"data", Json::array()}};
  for (const std::string& name :
       {loaded, std::string("jev-latest"), std::string("jev-preview"), std::string("gpt-6-luna")}) {
    body["models"].push_back(
        {{"name", name},
         {"description", name == loaded ? "The loaded model" : "Another name for " + loaded},
         {"release_date", date}});
    body["data"].push_back(
        {{"id", name}, {"object", "model"}, {"created", started_}, {"owned_by", "sayso"}});
  }
  return {200, to_text(body)};
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): routes are pointers to members
HttpResponse Api::openapi() {
  return {200, std::string(embedded_files().at("openapi.json"))};
}
// NOLINTEND(readability-convert-member-functions-to-static)

HttpResponse Api::health() {
  const bool failing = engine()->load().failing;
  return {failing ? 503 : 200, to_text({{"status", failing ? "failing" : "ok"}})};
}

HttpResponse Api::ready() {
  const bool full = queue_.exhausted();
  return {full ? 503 : 200, to_text({{"status", full ? "full" : "ready"}})};
}

HttpResponse Api::scrape() {
  return {200, metrics_.render(*engine(), queue_.used()),
          "text/plain; version=0.0.4; charset=utf-8"};
}

}  // namespace sayso::server
