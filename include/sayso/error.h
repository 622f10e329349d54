#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>

namespace sayso {

enum class ErrorCode {
  malformed,        // the input cannot be parsed at all
  invalid,          // it parses, but a field or a setting is wrong
  too_many_tokens,  // a prompt is past the context or the memory budget
  not_found,        // no such model or file
  bad_model,        // the model's files are damaged, or use something that Sayso does not implement
  unavailable,      // the request needs something that this engine lacks, such as image input
  io,               // the disk or the network failed
  cancelled,        // the caller stopped the work
  failed,           // the GPU or a transcription service failed; a retry may succeed
};

// Everything that Sayso throws is an Error. Its message names the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

// An invalid field of a request.
class FieldError : public Error {
 public:
  // `location` leads from the request to the field. `kind` is a word such as "missing".
  FieldError(std::vector<std::string> location, const std::string& problem, std::string kind);

  std::vector<std::string> location;
  std::string problem;
  std::string kind;
};

class TooManyTokens : public Error {
 public:
  // `count` is a lower bound when the text was too long to be worth tokenizing.
  TooManyTokens(const std::string& what, std::ptrdiff_t count, std::ptrdiff_t limit,
                const std::string& limited_by, bool exact = true);

  std::ptrdiff_t count;
  std::ptrdiff_t limit;
};

}  // namespace sayso
