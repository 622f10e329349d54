#include <algorithm>
#include <limits>

#include "request/state.h"
#include "sayso/error.h"
#include "wire/systemone.h"

namespace sayso {
namespace {

// Fields of related servers that would change what the answer means. Ignoring one would mislead.
void refuse_unsupported(const Field& body) {
  constexpr Index kAny = std::numeric_limits<std::int32_t>::max();
  const auto refuse_if = [&](const char* key, const auto& used, const char* reason) {
    if (const Field field = body[key]; field && used(field)) field.refuse(reason, "unsupported");
  };
  const auto always = [](const Field& /*field*/) { return true; };
  refuse_if(
      "steps", [](const Field& f) { return f.integer(1, kAny) > 1; },
      "must be 1: answers are read in one step");
  refuse_if(
      "think", [](const Field& f) { return f.integer(0, kAny) > 0; },
      "must be 0: no thought is generated");
  refuse_if(
      "sequential", [](const Field& f) { return f.flag(); },
      "is not supported: no question sees another's answer");
  refuse_if("ask", always, "is not supported: send only the questions to answer");
  refuse_if("depends_on", always, "is not supported: each question is judged on its own");
  refuse_if("ask_if", always, "is not supported: every question is answered");

  const auto attached = [](const Field& f) {
    if (!f.json().is_structured()) f.refuse("must be an array or an object", "list_type");
    return !f.json().empty();
  };
  for (const char* key : {"assets", "images", "files", "documents", "videos", "audios"}) {
    refuse_if(key, attached, "attachments go with one request, in sayso ask or POST /v1/systemone");
  }
}

// The contract lets other fields pass, but one that was meant as ours must not go unread.
void refuse_misspelt_fields(const Field& body) {
  for (const char* required : {"state", "questions"}) {
    if (!body[required]) body.refuse_near_misses({required});
  }
  body.refuse_near_misses(
      {"assets",       "audios",      "auto_max",  "auto_threshold", "chunk_prompt", "chunk_rows",
       "depends_on",   "diagnostics", "documents", "examples",       "files",        "images",
       "instructions", "label_mass",  "layout",    "orders",         "prior",        "samples",
       "scoring",      "sequential",  "shortlist", "style",          "temperature",  "videos"});
  for (const char* key : {"attachment", "attachments"}) {
    if (body[key]) body[key].refuse("is not a field; did you mean files?", "extra_forbidden");
  }
}

CanvasSettings read_canvas_settings(const Field& body) {
  constexpr std::string_view kPrompts[] = {"own", "shared"};
  CanvasSettings settings;
  if (const Field f = body["samples"]; f && f.json() != "auto")
    settings.samples = f.integer(1, CanvasSettings::kMostSamples);
  if (const Field f = body["auto_max"])
    settings.auto_max = f.integer(1, CanvasSettings::kMostSamples);
  if (const Field f = body["auto_threshold"]) settings.auto_threshold = f.number(0, 1e6);
  if (const Field f = body["seed"]) settings.seed = f.integer(INT32_MIN, INT32_MAX);
  if (const Field f = body["chunk_rows"]) settings.chunk_rows = f.integer(8, 4096);
  if (const Field f = body["chunk_prompt"]) settings.shared_prompt = f.word(kPrompts) == 1;
  return settings;
}

// Returns whether the body has any field that the hosted API does not.
bool read_extensions(const Field& body, Request& request) {
  bool extended = false;
  const auto field = [&](const char* key) {
    extended |= body[key].present();
    return body[key];
  };
  request.instructions = field("instructions").content_or_empty();
  request.settings = read_settings(body);
  extended |= !settings_json(request.settings).empty();
  if (const Field f = field("label_mass")) request.label_mass = f.flag();
  for (const char* key : {"samples", "auto_max", "auto_threshold", "seed", "steps", "think",
                          "chunk_rows", "chunk_prompt"}) {
    field(key);
  }
  request.canvas = read_canvas_settings(body);
  return extended;
}

}  // namespace

Request read_workflow(const Field& body) {
  refuse_misspelt_fields(body);
  Request request;
  if (body["model"]) request.model = body["model"].text();
  for (const Field& entry : body["questions"].members(1, Request::kMostQuestions, "questions")) {
    request.questions.push_back(read_question(entry));
  }
  refuse_unsupported(body);
  const bool extended = read_extensions(body, request);
  const bool own_type =
      std::ranges::count(request.questions, QuestionType::independent, &Question::type) > 0;
  request.diagnostics = body["diagnostics"] ? body["diagnostics"].flag() : extended || own_type;
  return request;
}

Request read_request(const Field& body) {
  refuse_misspelt_fields(body);
  State state = read_state(body["state"]);
  Request request = read_workflow(body);
  set_state(request, std::move(state));
  validate(request);
  return request;
}

Request parse_request(std::string_view json) {
  const Json body = parse_json(json, kRequestLimits);
  return read_request(Field(body));
}

}  // namespace sayso
