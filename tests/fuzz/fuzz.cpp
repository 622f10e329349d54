// libFuzzer targets for the parsers that Sayso has of its own. SAYSO_FUZZ names the one to run. Bad
// input may throw an Error or an HttpError; anything else is a finding.
#include <fcntl.h>
#include <sys/mman.h>

#include <map>

#include "backend/cpu/cpu_backend.h"
#include "base/fail.h"
#include "base/system.h"
#include "checkpoint/formats.h"
#include "fit/labelled_rows.h"
#include "media/attachment_fields.h"
#include "models/model.h"
#include "request/state.h"
#include "rows/row_writer.h"
#include "scorers/fitted/fitted_scorer.h"
#include "scorers/logits/compiler.h"
#include "text/encoder/encoder_tokenizer.h"
#include "wire/http.h"
#include "wire/multipart.h"
#include "wire/openai_chat.h"
#include "wire/openai_decisions.h"
#include "wire/systemone.h"
#include "wire/workflow.h"

namespace sayso {
namespace {

template <class Work>
void tolerate_refusal(const Work& work) {
  try {
    work();
  } catch (const Error&) {
  } catch (const HttpError&) {
  }
}

Tokenizer byte_tokenizer() {
  std::vector<Vocabulary::Piece> pieces;
  pieces.reserve(256);
  for (int byte = 0; byte < 256; ++byte) {
    pieces.push_back({byte_spelling(byte), PieceKind::ordinary});
  }
  TokenizerSpec spec;
  spec.vocabulary = Vocabulary(std::move(pieces));
  spec.byte_level = true;
  return Tokenizer(std::move(spec));
}

// All the way to a reply, with logits of zero.
Reply answer(const Request& request) {
  static const Tokenizer tokenizer = byte_tokenizer();
  static const Recipe recipe = built_in_recipe("smollm3");
  static const ChatFormat format = ChatFormat::select(tokenizer, recipe.chat_formats, "none");
  static const Compiler compiler(tokenizer, recipe, format, {});
  validate(request);
  PriorCache priors;
  const CompiledQuestions compiled = compiler.compile(
      request, 0, std::ssize(request.questions), {state_of(request), {4096, "", 20000}, priors});
  const auto zeros = [](const PlannedReads& planned) {
    std::vector<Reading> readings;
    for (const Plan::Read& read : planned.plan->reads()) {
      readings.emplace_back().logits.resize(read.candidates.size());
    }
    return readings;
  };
  Reply reply;
  reply.answers.resize(request.questions.size());
  collect_answers(compiled, zeros(compiled.on_state), zeros(compiled.on_empty_state),
                  request.label_mass, priors, reply.answers);
  return reply;
}

void fuzz_request(std::string_view text) {
  const Json json = parse_json(text, kRequestLimits);
  const Field body(json);
  tolerate_refusal([&] {
    const Request request = read_request(body);
    reply_to_json(request, answer(request));
  });
  tolerate_refusal([&] {
    const Request request = read_decisions_request(body);
    decisions_reply(json, request, answer(request), {});
  });
  tolerate_refusal([&] { read_chat_request(body); });
  tolerate_refusal([&] {
    Json taken = json;
    take_attachments(taken, nullptr);
  });
  Request workflow = read_workflow_file(body);
  read_call(body["x_call"], workflow);
}

// In whichever format the text seems to be, and out again in both.
void fuzz_rows(std::string_view text) {
  static const File file(std::format("/proc/self/fd/{}", memfd_create("rows", 0)),
                         O_WRONLY | O_APPEND);
  file.truncate(0);
  file.write(text);
  const std::string path = std::format("/proc/self/fd/{}", file.descriptor());
  const Request workflow =
      parse_request(R"({"state": "", "questions": {"a": {"type": "noul", "instructions": "?"},
      "b": {"type": "independent", "criteria": {"x": null}}}})");
  RowReader reader(path, {}, workflow.questions);
  while (const std::optional<Row> row = reader.next()) {
    for (const RowFormat format : {RowFormat::csv, RowFormat::jsonl}) {
      std::string out;
      RowWriter writer({format, reader.is_table(), "", true, true, {}}, workflow, *row);
      writer.set_dialect(reader.dialect());
      writer.append(out, *row, workflow, nullptr);
    }
  }
  RowReader labelled(path, {}, workflow.questions);
  LabelledRows rows(workflow, false);
  rows.read(labelled, "");
  (void)std::move(rows).take();
}

void fuzz_profile(std::string_view text) {
  const Profile profile = read_profile(parse_json(text));
  for (const Profile::Fitted& fitted : profile.questions()) {
    const FittedHeads heads(profile, {"", {fitted.question}, fitted.instructions});
    std::vector<std::vector<float>> values;
    for (const Feature* feature : heads.features()) values.emplace_back(feature->width, 1.0F);
    (void)heads.answers(values);
  }
}

void fuzz_multipart(std::string_view text) {
  const std::size_t line = std::min(text.find('\n'), text.size());  // the first is the Content-Type
  parse_multipart(text.substr(0, line), text.substr(std::min(line + 1, text.size())));
}

void use(TokenizerSpec spec) {
  const Tokenizer tokenizer(std::move(spec));
  for (const Token token : tokenizer.encode("It's 42 <s> नमस्ते  e\u0301\n")) {
    (void)tokenizer.decode(token);
  }
  static const Recipe recipe = built_in_recipe("plain");
  const ChatFormat format = ChatFormat::select(tokenizer, recipe.chat_formats, "auto");
  (void)Compiler(tokenizer, recipe, format, {}).presets();
}

void fuzz_tokenizer(std::string_view text) {
  const Json json = parse_json(text);
  tolerate_refusal([&] { (void)EncoderTokenizer(json).encode("It's 42 <s> नमस्ते  e\u0301\n"); });
  use(tokenizer_from_json(json, json));
}

// Loads the model and runs one row through it.
void use(const FileContents& contents, Checkpoint checkpoint) {
  for (const Tensor& tensor : contents.tensors) {
    (void)tensor.decode();
    checkpoint.tensors.emplace(tensor.name, tensor);
  }
  const auto backend = cpu::make_f32_backend({cpu::select_isa("auto"), 1, 1});
  const auto model = load_model(checkpoint, *backend);
  backend->reserve_slots(1);
  const Token token = 0;
  float logit = 0;
  model->run({{{token, 0, 0, true}}, {{0, {&token, 1}, {&logit, 1}}}, {&kNoSlot, 1}});
}

void fuzz_gguf(std::string_view text) {
  const FileContents contents = parse_gguf(std::as_bytes(std::span(text)));
  tolerate_refusal([&] { use(tokenizer_from_gguf(contents.metadata)); });
  Checkpoint checkpoint;
  checkpoint.metadata = contents.metadata;
  use(contents, std::move(checkpoint));
}

// config.json, a zero byte, and the weights.
void fuzz_safetensors(std::string_view text) {
  const std::size_t end = std::min(text.find('\0'), text.size());
  const std::string_view weights = text.substr(std::min(end + 1, text.size()));
  const FileContents contents = parse_safetensors(std::as_bytes(std::span(weights)));
  Checkpoint checkpoint;
  checkpoint.format = Checkpoint::Format::safetensors;
  checkpoint.metadata = parse_json(text.substr(0, end));
  use(contents, std::move(checkpoint));
}

}  // namespace
}  // namespace sayso

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sayso;
  static const auto target =
      std::map<std::string, void (*)(std::string_view)>{
          {"request", fuzz_request},        {"rows", fuzz_rows},
          {"profile", fuzz_profile},        {"multipart", fuzz_multipart},
          {"tokenizer", fuzz_tokenizer},    {"gguf", fuzz_gguf},
          {"safetensors", fuzz_safetensors}}
          .at(environment("SAYSO_FUZZ").value_or("request"));
  tolerate_refusal([&] { target({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
