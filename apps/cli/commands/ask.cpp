#include <fcntl.h>
#include <unistd.h>

#include <iostream>

#include "base/fail.h"
#include "base/files.h"
#include "cli/commands/commands.h"
#include "cli/input/request_source.h"
#include "cli/input/row_source.h"
#include "cli/output/bars.h"
#include "frontend/media_options.h"
#include "frontend/model_options.h"
#include "frontend/terminal.h"
#include "request/state.h"
#include "wire/systemone.h"

namespace sayso::cli {
namespace {

// One line of standard input, or nothing at its end or on /quit.
std::optional<std::string> next_line() {
  std::string line;
  if (!std::getline(std::cin, line)) return std::nullopt;
  if (line.ends_with('\r')) line.pop_back();
  return line == "/quit" ? std::nullopt : std::optional(line);
}

// Asks for a state, and for instructions in place of each question's own.
std::optional<Request> prompt_for(Request request) {
  std::cerr << "State (end it with a line that says /run; /quit leaves):\n";
  set_state(request, {});
  for (auto line = next_line(); line != "/run"; line = next_line()) {
    if (!line) return std::nullopt;
    request.state += (request.state.empty() ? "" : "\n") + *line;
  }
  for (Question& question : request.questions) {
    std::cerr << printable(std::format("{} [{}]: ", question.id, question.instructions));
    const std::optional<std::string> line = next_line();
    if (!line && !std::cin.eof()) return std::nullopt;
    if (line && !line->empty()) question.instructions = *line;
  }
  return request;
}

// With the references to assets that the caller wrote, and not the marks that the model got.
Request as_written(Request request) {
  for (Question& question : request.questions) {
    for (Option& option : question.options) {
      if (!option.json.empty()) option.description = render_content(parse_json(option.json));
    }
  }
  return request;
}

class Ask final : public Command {
 public:
  Ask() : Command("ask", "Answer one request") {
    source_.declare(options);
    options.flag("interactive", interactive_, "Read states from the keyboard, one after another");
    options.choice<Mode>("mode", mode_, kModeNames,
                         "independent runs each question alone, for the same answers (shared)");
    options.group("Output");
    options.flag("json", json_, "Print the reply body, as in a pipe");
    options.flag("explain", explain_, "Add every read: its prompt, tokens, candidates and logits");
    options.flag("diagnostics", diagnostics_, "Add how each answer was read, and timings");
    options.flag("label-mass", label_mass_,
                 "Add the options' share of the whole vocabulary to that");
    options.text("output", "FILE", output_, "Also save the reply body, in a new file");
    options.flag("overwrite", overwrite_, "Replace that file if it exists");
    media_.declare(options);
    model_.declare(options);
    model_.declare_towers(options);
  }

  int run() override {
    Request request = source_.read(!interactive_);
    request.mode = mode_;
    request.explain = explain_;
    request.label_mass |= label_mass_;
    request.diagnostics |= diagnostics_ || label_mass_;
    protect(source_.files(), output_);
    protect(model_.files(), output_);
    if (!output_.empty()) check_new_file(output_, overwrite_);
    model_.engine.towers = may_need_senses(source_.attachments());
    // Media need the language model, also where a profile's encoder would do for text.
    const std::unique_ptr<Engine> engine =
        model_.load(interactive_ || model_.engine.towers ? nullptr : &request);
    evidence_ = media_.read(source_.attachments(), engine->info());
    if (!interactive_) {
      answer(*engine, request);
      return 0;
    }
    while (const std::optional<Request> next = prompt_for(request)) {
      try {
        answer(*engine, *next);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::io) throw;
        notify(error.what());
      }
    }
    return 0;
  }

 private:
  void answer(Engine& engine, Request request) {
    evidence_.add_to(request);
    const Reply reply = engine.decide(request);
    const std::string body =
        to_text(reply_json(request, reply, model_.confidence, evidence_.diagnostics())) + "\n";
    const bool as_json =
        json_ || explain_ || diagnostics_ || label_mass_ || isatty(STDOUT_FILENO) == 0;
    print(as_json ? body : draw_reply(as_written(request), reply, model_.confidence));
    if (output_.empty()) return;
    if (!saved_) saved_.emplace(output_, O_WRONLY | O_CREAT | O_TRUNC);  // a line for each reply
    saved_->write(body);
  }

  RequestSource source_;
  MediaSource media_ = MediaSource::for_one_request();
  Evidence evidence_;
  ModelOptions model_;
  Mode mode_ = Mode::shared;
  bool interactive_ = false;
  bool json_ = false;
  bool explain_ = false;
  bool diagnostics_ = false;
  bool label_mass_ = false;
  bool overwrite_ = false;
  std::string output_;
  std::optional<File> saved_;
};

}  // namespace

std::unique_ptr<Command> make_ask() {
  return std::make_unique<Ask>();
}

}  // namespace sayso::cli
