// Gives the Python tests the parts that the command line does not show, to hold against their
// oracles. It reads a JSON array on standard input and writes one.
//
//   probe tokenize MODEL               texts -> token ids
//   probe chat MODEL                   [system, user, assistant, user] texts -> token ids
//   probe decode MODEL                 tensor names -> values
//   probe logits MODEL PRECISION       token ids -> every logit
//   probe pieces ENCODER               texts -> token ids
//   probe embed ENCODER PRECISION      texts -> the encoder's feature
//   probe hidden MODEL PRECISION       [text, layers] -> features of the prompt "A: text B: C:"
//   probe canvas MODEL PRECISION       [prompt ids, canvas ids] -> every logit of each canvas row
//   probe media MODEL PRECISION OPTIONS  {request, media} -> replies; @0@ marks the first medium
//   probe time MODEL                   lists of token ids -> the milliseconds to read each list
//
// SAYSO_DEVICE is as for the command line.
#include <iostream>
#include <numeric>

#include "base/files.h"
#include "base/system.h"
#include "checkpoint/checkpoint.h"
#include "engine/loading.h"
#include "sayso/engine.h"
#include "text/chat_format.h"
#include "text/encoder/encoder_tokenizer.h"
#include "text/unicode.h"

namespace sayso {
namespace {

EngineOptions at_precision(const std::string& precision) {
  EngineOptions options;
  options.precision = precision == "f32" ? Precision::f32 : Precision::int8;
  const auto device = std::ranges::find(kDeviceNames, environment("SAYSO_DEVICE").value_or("auto"));
  options.device = static_cast<Device>(device - kDeviceNames);
  return options;
}

Json embeddings(const std::string& encoder, const std::string& precision, const Json& texts) {
  EngineOptions options = at_precision(precision);
  options.encoder = encoder;
  const FeatureReader reader = load_models({}, options);
  const Feature feature;
  Json outputs = Json::array();
  for (auto& read : reader.start(std::array{&feature}, texts.get<std::vector<std::string>>())) {
    outputs.push_back(read.get().values.front());
  }
  return outputs;
}

Json hidden_states(const std::string& model, const std::string& precision, const Json& inputs) {
  const FeatureReader reader = load_models(model, at_precision(precision));
  const Posed posed{{Prompt().text("A"), " B", Prompt().text(": C")}};
  Json outputs = Json::array();
  for (const Json& input : inputs) {
    const Feature mean{Feature::Source::state_mean, 0, input[1], {posed}};
    const Feature end{Feature::Source::prompt_end, 0, input[1], {posed}};
    const std::string state = input[0];
    outputs.push_back(reader.read(std::array{&mean, &end}, state));
  }
  return outputs;
}

Json logits(const std::string& model, const std::string& precision, const Json& prompts) {
  Engine engine(model, at_precision(precision));
  std::vector<Token> all(engine.info().vocabulary);
  std::iota(all.begin(), all.end(), 0);
  return engine.read(prompts.get<std::vector<std::vector<Token>>>(), all);
}

Json timings(const std::string& model, const Json& samples) {
  Engine engine(model, at_precision("int8"));
  Json outputs = Json::array();
  for (const auto& prompts : samples.get<std::vector<std::vector<std::vector<Token>>>>()) {
    const auto start = std::chrono::steady_clock::now();
    (void)engine.read(prompts, {0, 1});
    outputs.push_back(milliseconds_since(start));
  }
  return outputs;
}

Json canvas_logits(const std::string& model, const std::string& precision, const Json& inputs) {
  PromptedModel loaded(Checkpoint::open(model), at_precision(precision));
  std::vector<Token> all(loaded.network.info().vocabulary);
  std::iota(all.begin(), all.end(), 0);
  Json outputs = Json::array();
  for (const auto& [prompt, canvas] :
       inputs.get<std::vector<std::array<std::vector<Token>, 2>>>()) {
    const auto plan = std::make_shared<Plan>();
    const Plan::NodeId start = plan->add_canvas(plan->extend(Plan::kRoot, prompt), canvas);
    for (Plan::NodeId row = 0; row < std::ssize(canvas); ++row) plan->read(start + row, all);
    Json& rows = outputs.emplace_back();
    for (const Reading& row : loaded.network.runner().submit(plan).get().readings)
      rows.push_back(row.logits);
  }
  return outputs;
}

std::shared_ptr<const Medium> medium_from(const Json& json) {
  if (json.contains("samples"))
    return std::make_shared<Medium>(json["samples"].get<std::vector<float>>());
  const Index width = json["width"];
  return std::make_shared<Medium>(
      json["kind"] == "frame" ? Medium::Kind::frame : Medium::Kind::picture, width,
      std::ssize(json["rgb"]) / 3 / width, json["rgb"].get<std::vector<std::uint8_t>>());
}

Json media_replies(const std::string& model, const std::string& precision, const Json& settings,
                   const Json& jobs) {
  EngineOptions options = at_precision(precision);
  options.mmproj = settings.value("mmproj", "");
  options.picture_tokens = settings.value("picture_tokens", 0);
  options.threads = settings.value("threads", 0);
  options.slice = settings.value("slice", 0);
  options.memory = settings.value("memory", Index{0});
  Engine engine(model, options);
  Json outputs = Json::array();
  for (const Json& job : jobs) {
    std::string body = to_text(job["request"]);
    Media media;
    for (const Json& medium : job["media"]) {
      const std::string place = "@" + std::to_string(media.size()) + "@";
      body = replace_all(body, place, media.emplace_back(medium_from(medium))->mark);
    }
    Request request = parse_request(body);
    request.media = media;
    request.explain = true;
    const Reply reply = engine.decide(request);
    outputs.emplace_back(parse_json(reply_to_json(request, reply)))["computed"] =
        reply.computed_tokens;
  }
  return outputs;
}

Json answer(const std::vector<std::string>& arguments, const Json& inputs) {
  const std::string& job = arguments.at(1);
  const std::string& model = arguments.at(2);
  if (job == "logits") return logits(model, arguments.at(3), inputs);
  if (job == "time") return timings(model, inputs);
  if (job == "canvas") return canvas_logits(model, arguments.at(3), inputs);
  if (job == "media")
    return media_replies(model, arguments.at(3), parse_json(arguments.at(4)), inputs);
  if (job == "embed") return embeddings(model, arguments.at(3), inputs);
  if (job == "hidden") return hidden_states(model, arguments.at(3), inputs);
  Json outputs = Json::array();
  if (job == "pieces") {
    const EncoderTokenizer tokenizer(read_model_json(model + "/tokenizer.json"));
    for (const Json& text : inputs) outputs.push_back(tokenizer.encode(text.get<std::string>()));
    return outputs;
  }
  if (job == "decode") {
    const Checkpoint checkpoint = Checkpoint::open(model);
    for (const Json& name : inputs) {
      outputs.push_back(checkpoint.tensors.at(name.get<std::string>()).decode());
    }
    return outputs;
  }
  const Tokenizer tokenizer(std::filesystem::is_directory(model)
                                ? tokenizer_from_folder(model)
                                : tokenizer_from_gguf(Checkpoint::open(model).metadata));
  for (const Json& input : inputs) {
    if (job == "tokenize") {
      outputs.push_back(tokenizer.encode(input.get<std::string>()));
      continue;
    }
    const std::vector<Message> turns = {{Role::system, input[0]},
                                        {Role::user, input[1]},
                                        {Role::assistant, input[2]},
                                        {Role::user, input[3]}};
    outputs.push_back(tokenizer.encode(
        ChatFormat::select(tokenizer, built_in_recipe("plain").chat_formats, "auto")
            .open(turns, Role::assistant)));
  }
  return outputs;
}

}  // namespace
}  // namespace sayso

int main(int argc, char** argv) {
  try {
    std::cout << sayso::answer({argv, argv + argc},
                               sayso::parse_json(sayso::read_standard_input()));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
