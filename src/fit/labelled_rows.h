#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rows/row_reader.h"

namespace sayso {

struct LabelledRow {
  std::string place;  // its file and line, for errors
  std::string id;
  State state;
  std::optional<Question> question;          // its own, in place of a workflow's
  std::shared_ptr<const Request> whole;      // or else all of a request but its state
  std::vector<std::vector<Index>> expected;  // see read_expected
  std::string job;                           // by which whole requests are reported
  std::string family;
  std::string group;  // rows that are not independent share one

  [[nodiscard]] bool has_own_questions() const { return question || whole; }
  // The workflow's request for this row's state.
  [[nodiscard]] Request request(const Request& workflow) const;
};

// Gathers the rows of one or more files. A row's labels are in its "expected", or in fields named
// as the workflow's questions. A row with a question of its own has a "label".
class LabelledRows {
 public:
  LabelledRows(const Request& workflow, bool several_files)
      : workflow_(workflow), several_files_(several_files) {}

  void read(RowReader& reader, const std::string& file);  // which may have no name

  // Throws if there are none, or if any is bad. That error lists every fault with its lines.
  std::vector<LabelledRow> take() &&;

 private:
  struct Fault {
    std::string file;
    std::string message;
    std::vector<Index> lines;
  };

  const Request& workflow_;
  bool several_files_;
  std::vector<LabelledRow> rows_;
  std::vector<Fault> faults_;  // in the order in which they were met
};

}  // namespace sayso
