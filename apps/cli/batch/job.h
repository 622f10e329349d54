#pragma once

#include <deque>

#include "cli/batch/output.h"
#include "frontend/terminal.h"
#include "rows/row_writer.h"
#include "sayso/engine.h"

namespace sayso::cli {

// Takes rows from a reader through the engine to an output, in order and in bounded memory. One
// chunk is written while the next is read and run.
class Job {
 public:
  Job(RowReader& reader, const Request& workflow, RowWriter::Options format,
      std::string input_name);

  [[nodiscard]] bool has_own_questions() const {
    return !first_rows_.empty() && first_rows_.back().question;
  }
  void set_dialect(const TableDialect& dialect) {
    if (writer_) writer_->set_dialect(dialect);
  }

  // Goes on from `mark`, and returns the last one.
  Output::Mark run(Engine& engine, Output& output, const Output::Mark& mark);

 private:
  struct Chunk {
    std::vector<Row> rows;
    std::vector<double> fractions;            // of the input, at each row
    std::vector<std::future<Reply>> replies;  // none for a bad row
  };

  std::optional<Row> next_row();
  void skip_to(const Output::Mark& mark);
  Chunk read_chunk();
  void start(Engine& engine, Chunk& chunk) const;
  void finish(Chunk chunk, Output& output, Progress& progress);
  [[nodiscard]] Request request_of(const Row& row) const;
  void count(const Row& row);

  RowReader& reader_;
  const Request& workflow_;
  std::string input_name_;
  std::deque<Row> first_rows_;  // read ahead, to settle the output's columns
  std::optional<RowWriter> writer_;
  Output::Mark mark_;
  Hasher input_;
};

}  // namespace sayso::cli
