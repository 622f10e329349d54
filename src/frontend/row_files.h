#pragma once

#include "fit/labelled_rows.h"
#include "frontend/options.h"

namespace sayso {

// The options that say how files of rows are read.
class RowFiles {
 public:
  void declare(Options& options);

  [[nodiscard]] RowReader open(const std::string& path, std::span<const Question> questions) const;
  // Without `named`, errors do not name the file.
  [[nodiscard]] std::vector<LabelledRow> read_labelled(std::span<const std::string> paths,
                                                       const Request& workflow,
                                                       bool named = true) const;

  RowReader::Options reading;
  std::string sheet;
  std::filesystem::path decoders;  // the folder of those programs
};

inline std::string name_of_input(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

}  // namespace sayso
