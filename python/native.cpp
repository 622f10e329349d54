// The module sayso._native. It speaks the server's JSON, and takes the command line's options by
// name, so that neither is described twice. No call holds the GIL while it works.
#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include "base/fail.h"
#include "base/files.h"
#include "fit/evaluation/evaluate.h"
#include "fit/fit.h"
#include "frontend/media_options.h"
#include "frontend/model_options.h"
#include "frontend/row_files.h"
#include "media/attachment_fields.h"
#include "request/state.h"
#include "wire/systemone.h"
#include "wire/workflow.h"

namespace sayso::python {
namespace {
namespace nb = nanobind;
namespace fs = std::filesystem;

using Keywords = std::map<std::string, std::string>;
using Files = std::vector<std::pair<std::string, nb::bytes>>;

void set_options(const Options& options, const Keywords& keywords) {
  for (const auto& [keyword, value] : keywords) {
    std::string name = keyword;
    std::ranges::replace(name, '_', '-');
    const auto option = std::ranges::find(options.all(), name, &Options::Option::name);
    if (option == options.all().end()) fail(ErrorCode::invalid, "there is no option {}", keyword);
    try {
      option->set(value);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", keyword, error.what());
    }
  }
}

Request workflow_from(const std::string& body) {
  Request workflow = read_workflow_file(Field(parse_json(body, kRequestLimits)));
  validate(workflow);
  return workflow;
}

// Labelled rows as Python names them.
struct Rows {
  std::vector<std::string> paths;
  bool named;  // or else a temporary file
  std::vector<std::string> columns;
  std::string encoding;
  std::string sheet;
  fs::path decoders;

  [[nodiscard]] std::vector<LabelledRow> read(const Request& workflow) const {
    const RowFiles files{{{}, columns, encoding}, sheet, decoders};
    return files.read_labelled(paths, workflow, named);
  }
};

// The inverse of errors.from_json.
Json error_json(const Error& error) {
  Json json = {{"code", std::to_underlying(error.code())}, {"message", error.what()}};
  if (const auto* field = dynamic_cast<const FieldError*>(&error))
    json["location"] = field->location;
  if (const auto* tokens = dynamic_cast<const TooManyTokens*>(&error))
    json.update({{"count", tokens->count}, {"limit", tokens->limit}});
  return json;
}

class LoadedEngine {
 public:
  LoadedEngine(const Keywords& keywords, const fs::path& decoders,
               const std::function<std::string(nb::bytes)>& transcriber,
               const std::stop_source& stop) {
    Options options;
    ModelOptions model;
    MediaSource media = MediaSource::for_one_request();
    model.declare(options);
    model.declare_towers(options);
    media.declare(options);
    set_options(options, keywords);
    model.source.stop = stop.get_token();
    engine_ = model.load();
    confidence_ = model.confidence;

    MediaOptions reading = media.options();
    reading.decoders = decoders;
    if (transcriber) {
      reading.transcribe = [transcriber](std::string_view wav, const std::stop_token& /*stop*/) {
        const nb::gil_scoped_acquire gil;
        return transcriber(nb::bytes(wav.data(), wav.size()));
      };
    }
    contents_ = std::make_unique<ContentsReader>(std::move(reading));
  }

  // A fork has none of the threads that these would wait for.
  ~LoadedEngine() {
    if (getpid() == process_) return;
    std::ignore = engine_.release();
    std::ignore = contents_.release();
  }

  std::string decide(const std::string& text, const Files& files, const std::stop_source& stop) {
    Json body = parse_json(text, kRequestLimits);
    std::vector<Attachment> attachments = take_attachments(body, nullptr);
    for (const auto& [name, bytes] : files)
      attachments.emplace_back(name, std::string(bytes.c_str(), bytes.size()));
    Request request = read_request(Field(body));
    const Evidence evidence(attachments, *contents_, Senses(info()), stop.get_token());
    evidence.add_to(request);
    return to_text(reply_json(request, engine_->decide(request, stop.get_token()), confidence_,
                              evidence.diagnostics()));
  }

  // Each state is JSON. Returns an array of replies and errors.
  std::string decide_many(const std::string& body, const std::vector<std::string>& states,
                          const std::stop_source& stop) {
    const Request workflow = workflow_from(body);
    Json results(states.size(), nullptr);
    const auto attempt = [&](std::size_t index, const auto& work) {
      try {
        work();
      } catch (const Error& error) {
        results[index] = {{"error", error_json(error)}};
      }
    };
    std::vector<State> texts;
    for (std::size_t i = 0; i < states.size(); ++i)
      attempt(i, [&] {
        texts.push_back(read_state(Field(parse_json(states[i], kRequestLimits)).tagged("state")));
      });
    std::vector<std::future<Reply>> replies =
        engine_->start_many(workflow, texts, stop.get_token());
    auto next = replies.begin();
    for (std::size_t i = 0; i < states.size(); ++i) {
      if (results[i].is_null())
        attempt(i, [&] { results[i] = reply_json(workflow, next++->get(), confidence_); });
    }
    return to_text(results);
  }

  std::vector<std::vector<float>> read(const std::vector<std::vector<Token>>& prompts,
                                       const std::vector<Token>& candidates,
                                       const std::stop_source& stop) {
    return engine_->read(prompts, candidates, Mode::shared, stop.get_token());
  }

  std::string evaluate(const std::string& body, const Rows& rows, const std::stop_source& stop) {
    const Request workflow = workflow_from(body);
    return to_text(sayso::evaluate(*engine_, workflow, rows.read(workflow), {}, stop.get_token()));
  }

  [[nodiscard]] const EngineInfo& info() const { return engine_->info(); }

 private:
  pid_t process_ = getpid();
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<ContentsReader> contents_;
  ConfidenceRule confidence_ = ConfidenceRule::typesafe;
};

std::string fit(const std::string& body, const Rows& rows, const fs::path& output,
                const Keywords& keywords, const std::stop_source& stop) {
  Options options;
  ModelOptions model;
  FitOptions fitting;
  bool overwrite = false;
  model.declare(options, false);
  declare_fitting(options, fitting);
  options.flag("overwrite", overwrite, "");
  set_options(options, keywords);
  for (const std::string& path : rows.paths) refuse_to_overwrite(path, output);
  check_new_file(output, overwrite);
  const Request workflow = workflow_from(body);
  const std::vector<LabelledRow> labelled = rows.read(workflow);

  model.source.stop = stop.get_token();
  fitting.progress = [&](std::string_view /*stage*/, Index /*done*/, Index /*total*/) {
    if (stop.stop_requested()) throw cancellation();
  };
  const Fit fitted = model.fit(workflow, labelled, fitting);
  if (stop.stop_requested()) throw cancellation();
  save_text(output, to_text(profile_json(fitted.profile)) + "\n");
  return to_text(fitted.summary);
}

void raise_as_python(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object json = nb::module_::import_("json").attr("loads")(to_text(error_json(error)));
    const nb::object raised = nb::module_::import_("sayso.errors").attr("from_json")(json);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void define(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  reserve_standard_streams();
  nb::set_leak_warnings(false);  // an engine that lives to the end is no leak
  nb::register_exception_translator(raise_as_python);
  module.attr("version") = SAYSO_VERSION;
  module.def("fit", fit, unlocked);
  nb::class_<std::stop_source>(module, "Stop")
      .def(nb::init())
      .def("request", [](std::stop_source& stop) { stop.request_stop(); });
  nb::class_<Rows>(module, "Rows")
      .def(nb::init<std::vector<std::string>, bool, std::vector<std::string>, std::string,
                    std::string, fs::path>());
  nb::class_<EngineInfo>(module, "Info")
      .def_ro("name", &EngineInfo::name)
      .def_ro("architecture", &EngineInfo::architecture)
      .def_ro("gpu", &EngineInfo::gpu)
      .def_ro("isa", &EngineInfo::isa)
      .def_ro("threads", &EngineInfo::threads)
      .def_ro("vocabulary", &EngineInfo::vocabulary)
      .def_ro("max_context", &EngineInfo::max_context)
      .def_ro("sees", &EngineInfo::sees)
      .def_ro("hears", &EngineInfo::hears);
  nb::class_<LoadedEngine>(module, "Engine")
      .def(nb::init<const Keywords&, const fs::path&, const std::function<std::string(nb::bytes)>&,
                    const std::stop_source&>(),
           nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), unlocked)
      .def("decide", &LoadedEngine::decide, unlocked)
      .def("decide_many", &LoadedEngine::decide_many, unlocked)
      .def("read", &LoadedEngine::read, unlocked)
      .def("evaluate", &LoadedEngine::evaluate, unlocked)
      .def("info", [](const LoadedEngine& engine) { return engine.info(); });
}

}  // namespace
}  // namespace sayso::python

NB_MODULE(_native, module) {
  sayso::python::define(module);
}
