#include "cli/input/request_source.h"

#include "base/fail.h"
#include "base/files.h"
#include "media/attachment_fields.h"
#include "request/state.h"
#include "text/unicode.h"
#include "wire/systemone.h"
#include "wire/workflow.h"

namespace sayso::cli {
namespace {
namespace fs = std::filesystem;

std::string read_argument(const std::string& path) {
  return path == "-" ? read_standard_input() : read_file(path);
}

// How an editor ends a file or composes an accent must not move the answer.
std::string read_state_file(const std::string& path) {
  std::string state = to_nfc(read_text_argument(path));
  state.erase(state.find_last_not_of(" \t\n") + 1);
  if (state.empty()) fail(ErrorCode::invalid, "{} is empty", path);
  return state;
}

}  // namespace

Json read_json_argument(const std::string& path) {
  const std::string text = read_argument(path);
  try {
    return parse_json(text, kRequestLimits);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path == "-" ? "standard input" : path, error.what());
  }
}

std::string read_text_argument(const std::string& path) {
  return decode_text(read_argument(path), path);
}

void RequestSource::declare(Options& options) {
  options.group("Request");
  options.positional("body", "FILE", body_path_,
                     "A /v1/systemone request body, or - for standard input");
  options.text("input", "FILE", input_path_, "The same, as an option");
  options.text("workflow", "FILE", workflow_path_, "Questions without a state (./workflow.json)");
  options.text("state,context", "TEXT", state_, "The state");
  options.text("state-file,context-file", "FILE", state_path_, "A UTF-8 file that holds the state");
  options.text("request", "FILE", call_path_,
               "JSON with context or messages, and prompt or prompts");
  options.text("question", "TEXT", question_,
               "One question; yes/no unless it has options or levels");
  options.list("option", "NAME[=MEANING]", options_, "An option of --question; repeat it");
  options.list("level", "TEXT", levels_, "A level of --question, lowest first; repeat it");
  options.text("prompt", "TEXT", prompt_,
               "Replaces the instructions of a workflow's only question");
  options.text("instructions", "TEXT", instructions_, "Instructions for all of the questions");
  options.list("attach", "FILE", attached_paths_,
               "A document, an image, a video or audio to go with the state; repeat it");
}

Json RequestSource::question_from_flags() const {
  if (!options_.empty() && !levels_.empty()) {
    fail(ErrorCode::invalid, "give --option or --level, not both");
  }
  Json question = {{"type", !options_.empty()  ? "choice"
                            : !levels_.empty() ? "score"
                                               : "noul"},
                   {"instructions", question_.value_or("")}};
  if (!levels_.empty()) question["criteria"] = levels_;
  for (const std::string& option : options_) {
    const std::size_t equals = std::min(option.find('='), option.size());
    const std::string name = option.substr(0, equals);
    if (question["criteria"].contains(name)) {
      fail(ErrorCode::invalid, "--option {} is given twice", name);
    }
    question["criteria"][name] = option.substr(std::min(equals + 1, option.size()));
  }
  return {{"questions", {{"answer", question}}}};
}

std::vector<std::string> RequestSource::question_files() const {
  std::vector<std::string> files = {body_path_, input_path_, workflow_path_};
  std::erase(files, "");
  return files;
}

Json RequestSource::questions_body() const {
  const bool from_flags = asks_by_flags();
  const std::vector<std::string> files = question_files();
  if (files.size() + (from_flags ? 1 : 0) > 1) {
    fail(ErrorCode::invalid,
         "give the questions once: in a request file, --workflow or --question");
  }
  if (from_flags) return question_from_flags();
  if (files.empty() && !fs::exists("workflow.json")) {
    fail(ErrorCode::invalid,
         "no questions: give a request file, --workflow or --question (see --help)");
  }
  return read_json_argument(files.empty() ? "workflow.json" : files.front());
}

Request RequestSource::read(bool needs_state) {
  Json body = questions_body();
  attachments_ = take_attachments(body, nullptr);
  const std::vector<std::string> files = question_files();
  listed_paths_ =
      take_paths(body, files.empty() ? "" : fs::path(files.front()).parent_path(), attachments_);
  for (const fs::path path : attached_paths_)
    attachments_.emplace_back(path.filename(), read_file(path));
  const Field root(body);
  Request request = read_workflow_file(root);
  expected_ = root["expected_labels"] ? root["expected_labels"].json() : Json();
  if (instructions_) request.instructions = *instructions_;
  if (prompt_) override_prompts(Field(Json{{"prompt", *prompt_}}), request);

  const std::array sources = {state_.has_value(), !state_path_.empty(), !call_path_.empty()};
  if (std::ranges::count(sources, true) > 1) {
    fail(ErrorCode::invalid, "give only one of --state, --state-file and --request");
  }
  if (state_) {
    request.state = *state_;
  } else if (!state_path_.empty()) {
    request.state = read_state_file(state_path_);
  } else if (!call_path_.empty()) {
    read_call(Field(read_json_argument(call_path_)), request);
  } else if (needs_state && (state_in(root) || attachments_.empty())) {
    set_state(request, read_state(state_in(root)));
  }
  if (needs_state) validate(request);
  return request;
}

std::vector<fs::path> RequestSource::files() const {
  std::vector<fs::path> all = {body_path_, input_path_, workflow_path_,
                               call_path_, state_path_, "workflow.json"};
  std::ranges::replace(all, "-", "/dev/stdin");
  all.append_range(attached_paths_);
  all.append_range(listed_paths_);
  return all;
}

}  // namespace sayso::cli
