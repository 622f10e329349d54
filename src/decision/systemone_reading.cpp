#include <algorithm>
#include <limits>

#include "decision/state.h"
#include "decision/systemone.h"
#include "sayso/error.h"

namespace sayso {
namespace {

Option read_option(std::string name, const Field& description) {
  const bool structured = description && description.json().is_structured();
  return {std::move(name), description.content_or_empty(),
          structured ? to_text(description.json()) : ""};
}

std::vector<Option> read_options(QuestionType type, const Field& criteria) {
  std::vector<Option> options;
  if (type == QuestionType::score) {
    for (const Field& level : criteria.items(1, Request::kMostLevels, "levels")) {
      options.push_back(read_option("", level));
    }
  } else if (type != QuestionType::noul) {
    for (const Field& option : criteria.members(1, Request::kMostOptions, "options")) {
      options.push_back(read_option(option.key(), option));
    }
  } else if (criteria) {
    criteria.allow_only({"true", "false"});
    for (const char* side : {"true", "false"}) options.push_back(read_option(side, criteria[side]));
  }
  return options;
}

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
       "scoring",      "sequential",  "style",     "temperature",    "videos"});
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
  Settings& settings = request.settings;
  request.instructions = field("instructions").content_or_empty();
  if (const Field f = field("scoring")) {
    settings.scoring = static_cast<Scoring>(f.word(kScoringNames));
  }
  if (const Field f = field("style")) settings.style = static_cast<Style>(f.word(kStyleNames));
  if (const Field f = field("layout")) settings.layout = static_cast<Layout>(f.word(kLayoutNames));
  if (const Field f = field("examples")) settings.examples = f.integer(0, Settings::kMostExamples);
  if (const Field f = field("orders")) settings.orders = f.integer(1, Settings::kMostOrders);
  if (const Field f = field("prior")) settings.prior = f.number(0, 1);
  if (const Field f = field("temperature")) settings.temperature = f.number(0.01, 100);
  if (const Field f = field("label_mass")) request.label_mass = f.flag();
  for (const char* key : {"samples", "auto_max", "auto_threshold", "seed", "steps", "think",
                          "chunk_rows", "chunk_prompt"}) {
    field(key);
  }
  request.canvas = read_canvas_settings(body);
  return extended;
}

}  // namespace

Question read_question(const Field& entry) {
  constexpr std::size_t kLongestId = 4096;  // it is repeated for every option and every read
  if (entry.key().size() > kLongestId) {
    throw FieldError({"questions"}, "has an id of more than 4096 bytes", "too_long");
  }
  if (entry["type"].text() == "box") {
    entry["type"].refuse("box questions are not supported", "unsupported");
  }
  const Index type = entry["type"].word(kQuestionTypeNames);
  for (const char* key : {"depends_on", "ask_if"}) {
    if (entry[key]) {
      entry[key].refuse("is not supported: each question is judged on its own", "unsupported");
    }
  }
  entry.allow_only({"type", "instructions", "criteria"});
  const Field typed = entry.tagged(kQuestionTypeNames[type]);  // as the hosted API names places
  Question question{entry.key(), static_cast<QuestionType>(type),
                    typed["instructions"].content_or_empty()};
  question.options = read_options(question.type, typed["criteria"]);
  return question;
}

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
