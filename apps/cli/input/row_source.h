#pragma once

#include "frontend/row_files.h"
#include "scorers/fitted/profile.h"

namespace sayso::cli {

// The options that name files of rows, and the questions to ask about them.
class RowSource : public RowFiles {
 public:
  void declare(Options& options, const std::string& what, bool several);

  // Reads the workflow. Without one, the questions are the profile's, if there is one.
  void read_questions(const Profile* profile);
  [[nodiscard]] std::vector<LabelledRow> read_labelled() const {
    return RowFiles::read_labelled(paths_, workflow);
  }

  [[nodiscard]] const std::string& path() const { return paths_.front(); }
  [[nodiscard]] std::vector<std::filesystem::path> files() const;  // all that are read

  Request workflow;

 private:
  std::vector<std::string> paths_;
  std::string only_path_;
  std::string workflow_path_;
};

// Throws unless both outputs can be written and differ. Empty names are passed over.
void check_outputs(const std::string& first, const std::string& second, bool may_replace);

}  // namespace sayso::cli
