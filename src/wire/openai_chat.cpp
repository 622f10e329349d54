#include "wire/openai_chat.h"

#include <ctime>
#include <limits>
#include <random>

#include "wire/openai_content.h"

namespace sayso {
namespace {

// These would promise something that plain generation does not keep.
void refuse_beyond_plain_text(const Field& body) {
  body.refuse_near_misses({"max_completion_tokens", "max_tokens", "stream", "temperature"});
  const Json neutral = {{"n", 1},
                        {"tools", Json::array()},
                        {"functions", Json::array()},
                        {"logprobs", false},
                        {"logit_bias", Json::object()},
                        {"frequency_penalty", 0},
                        {"presence_penalty", 0},
                        {"response_format", {{"type", "text"}}}};
  for (const auto& [key, value] : neutral.items()) {
    if (body[key] && body[key].json() != value) body[key].refuse("is not supported", "unsupported");
  }
}

std::vector<std::string> read_stops(const Field& stop) {
  std::vector<std::string> stops;
  if (!stop) return stops;
  for (const Field& entry :
       stop.json().is_string() ? std::vector{stop} : stop.items(0, 16, "strings")) {
    if (entry.text().empty() || entry.text().size() > 256) entry.refuse("must have 1 to 256 bytes");
    stops.push_back(entry.text());
  }
  return stops;
}

std::string event(const Json& data) {
  return "data: " + to_text(data) + "\n\n";
}

}  // namespace

ChatRequest read_chat_request(const Field& body) {
  constexpr std::string_view kRoles[] = {"system", "user", "assistant", "developer"};
  constexpr Index kAny = std::numeric_limits<Index>::max();
  ChatRequest request;
  if (body["model"]) request.model = body["model"].text();
  for (const Field& message : body["messages"].items(1, kMostItems, "messages")) {
    request.messages.push_back({static_cast<Role>(message["role"].word(kRoles) % 3),
                                read_parts(message["content"], request.attachments)});
  }
  refuse_beyond_plain_text(body);
  GenerationOptions& options = request.options;
  for (const char* key : {"max_tokens", "max_completion_tokens"}) {
    if (body[key]) options.max_tokens = body[key].integer(1, 1 << 24);
  }
  if (body["temperature"]) options.temperature = body["temperature"].number(0, 2);
  if (body["top_p"]) options.top_p = body["top_p"].number(0, 1);
  options.seed = body["seed"] ? body["seed"].integer(-kAny, kAny) : std::random_device()();
  options.stop = read_stops(body["stop"]);
  request.stream = body["stream"] && body["stream"].flag();
  if (const Field extra = body["stream_options"]) {
    request.stream_usage = extra["include_usage"] && extra["include_usage"].flag();
  }
  return request;
}

HttpResponse complete_chat(Engine& engine, ChatRequest request, const std::string& id,
                           const Stream& stream, const std::stop_token& stop) {
  const std::time_t created = std::time(nullptr);
  const auto envelope = [&](const Json& message, const Json& finish) {
    const Json choice = {
        {"index", 0}, {request.stream ? "delta" : "message", message}, {"finish_reason", finish}};
    return Json{{"id", "chatcmpl-" + id},
                {"object", request.stream ? "chat.completion.chunk" : "chat.completion"},
                {"created", created},
                {"model", engine.info().name},
                {"choices", Json::array({choice})}};
  };
  Json delta = {{"role", "assistant"}};  // only the first has the role
  if (request.stream) {
    request.options.on_text = [&](std::string_view text) {
      delta["content"] = text;
      stream(event(envelope(std::exchange(delta, Json::object()), nullptr)));
    };
  }

  const Generation generation = engine.chat(request.messages, request.options, stop);
  if (!request.stream) delta["content"] = generation.text;
  Json last = envelope(delta, generation.finished ? "stop" : "length");
  const Json usage = {{"prompt_tokens", generation.prompt_tokens},
                      {"completion_tokens", generation.output_tokens},
                      {"total_tokens", generation.prompt_tokens + generation.output_tokens}};
  if (!request.stream) {
    last["usage"] = usage;
    return {200, to_text(last)};
  }
  std::string events = event(last);
  last.update({{"choices", Json::array()}, {"usage", usage}});
  if (request.stream_usage) events += event(last);
  return {200, events + "data: [DONE]\n\n", "text/event-stream"};
}

}  // namespace sayso
