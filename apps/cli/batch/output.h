#pragma once

#include <chrono>
#include <optional>

#include "base/files.h"
#include "base/hash.h"
#include "base/json.h"

namespace sayso::cli {

// Where a batch writes. A file gets a hidden journal beside it, which says how much of it is whole,
// and which job it belongs to.
class Output {
 public:
  enum class IfExists { refuse, overwrite, resume };

  // How far a job has come.
  struct Mark {
    Index rows = 0;
    Index bad_rows = 0;
    std::string input;  // the hash of those rows
    bool finished = false;
  };

  // Takes the file, and changes nothing in it yet. An empty path is standard output.
  Output(std::filesystem::path path, IfExists if_exists);

  // `job` has a member for each thing that must stay the same. Returns where to go on from.
  Mark begin(Json job);
  // What the journal records: of a resumed job, only the members that it had before.
  [[nodiscard]] const Json& job() const { return job_; }
  // Drops what lies past that mark. Call it once the input has been checked.
  void rewind();

  void write(std::string_view text);
  // Records that all that was written belongs to these rows, if a record is due.
  void commit(const Mark& mark);

  [[nodiscard]] bool empty() const { return bytes_ == 0; }

 private:
  Mark read_journal();
  void check_contents(const std::string& hash);
  [[noreturn]] void refuse(std::string_view reason) const;

  std::filesystem::path path_;
  std::filesystem::path journal_;  // empty for a stream
  bool resumes_ = false;
  // The journal covers none of the file, so it is kept until its start matches the first write.
  bool unchecked_ = false;
  std::optional<File> file_;
  Json job_;
  Index bytes_ = 0;
  Hasher contents_;
  std::chrono::steady_clock::time_point committed_;
};

}  // namespace sayso::cli
