#pragma once

#include <unordered_set>

#include "rows/row_reader.h"

namespace sayso {

// Turns answered rows into the text of an output: each row's own fields, and then its answers.
class RowWriter {
 public:
  struct Options {
    RowFormat format;
    bool from_table;     // so all rows have the same fields
    std::string prefix;  // of the names that are added
    bool probabilities;  // a column for each option of a choice or a score
    bool review;         // a column that says whether to review each answer
    ConfidenceRule rule;
  };

  // `first` decides a table's columns. Throws if an added column's name clashes with one of them.
  RowWriter(Options options, const Request& workflow, const Row& first);

  // A table is plain CSV or TSV unless this is called.
  void set_dialect(const TableDialect& dialect);

  [[nodiscard]] std::string header() const;

  // Why the row could not be written with answers, if that is so.
  [[nodiscard]] std::string objection(const Row& row) const;

  // `reply` is null for a row with a fault.
  void append(std::string& out, const Row& row, const Request& request, const Reply* reply) const;

 private:
  using Visit = std::function<void(const std::string& suffix, const std::string& cell)>;
  void visit_cells(const Question& question, const Answer* answer, const Visit& visit) const;
  void append_json(std::string& out, const Row& row, const Request& request,
                   const Reply* reply) const;
  [[nodiscard]] std::string cells_of(const Row& row, const Request& request,
                                     const Reply* reply) const;
  void add_cell(std::string& line, std::string text) const;
  [[nodiscard]] std::string ended(std::string line) const;

  Options options_;
  TableDialect dialect_{options_.format == RowFormat::tsv ? '\t' : ','};
  std::optional<Converter> converter_;  // to the dialect's encoding
  bool own_questions_;
  std::vector<std::string> inputs_;  // the names of the columns
  std::unordered_set<std::string> input_names_;
  std::vector<std::string> added_;
  std::vector<Question> questions_;  // that those are for
};

}  // namespace sayso
