#pragma once

#include "base/json.h"
#include "frontend/options.h"
#include "media/attachment.h"
#include "sayso/decision.h"

namespace sayso::cli {

// Reads a file, or standard input for "-", as a caller's JSON. Errors name the file.
Json read_json_argument(const std::string& path);

// Likewise, as UTF-8 text.
std::string read_text_argument(const std::string& path);

// The ways to give one request on the command line: a whole body, or questions and a state apart.
class RequestSource {
 public:
  void declare(Options& options);

  // Whether any option names questions, or what they are about.
  [[nodiscard]] bool given() const {
    return asks_by_flags() || !question_files().empty() || !attached_paths_.empty();
  }

  // Without `needs_state`, the state may be missing, and the request is not yet validated.
  Request read(bool needs_state = true);

  // The "expected_labels" of the file that was read, or null.
  [[nodiscard]] const Json& expected() const { return expected_; }

  [[nodiscard]] std::span<const Attachment> attachments() const { return attachments_; }

  // Those that the request may come from.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

 private:
  [[nodiscard]] bool asks_by_flags() const {
    return question_ || !options_.empty() || !levels_.empty();
  }
  [[nodiscard]] std::vector<std::string> question_files() const;
  [[nodiscard]] Json questions_body() const;
  [[nodiscard]] Json question_from_flags() const;

  std::string body_path_;
  std::string input_path_;
  std::string workflow_path_;
  std::string call_path_;
  std::optional<std::string> state_;
  std::string state_path_;
  std::optional<std::string> question_;
  std::vector<std::string> options_;
  std::vector<std::string> levels_;
  std::optional<std::string> prompt_;
  std::optional<std::string> instructions_;
  std::vector<std::string> attached_paths_;
  std::vector<std::filesystem::path> listed_paths_;  // in the request's state
  std::vector<Attachment> attachments_;
  Json expected_;
};

}  // namespace sayso::cli
