#pragma once

#include "cli/options.h"
#include "learn/labelled_rows.h"

namespace sayso::cli {

// The options that name a file of rows, and the questions to ask about them.
class RowSource {
 public:
  void declare(Options& options, const std::string& what);

  // Reads the workflow, if there is one, and opens the rows.
  RowReader& open();
  [[nodiscard]] std::vector<LabelledRow> read_labelled();

  // Throws if a file that is to be written is one of those that are read.
  void protect_from(const std::filesystem::path& output) const;
  // That for two files, and that they differ and can be written. Empty names are passed over.
  void check_outputs(const std::string& first, const std::string& second, bool may_replace) const;

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string name() const { return path_ == "-" ? "standard input" : path_; }

  // Runs `work`. If it throws, the error names the file.
  template <class Work>
  decltype(auto) in_file(const Work& work) const {
    try {
      return work();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::io) throw;
      throw Error(error.code(), name() + ": " + error.what());
    }
  }

  Request workflow;
  RowReader::Options reading;

 private:
  std::string path_;
  std::string workflow_path_;
  std::optional<RowReader> reader_;
};

}  // namespace sayso::cli
