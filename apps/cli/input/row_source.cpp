#include "cli/input/row_source.h"

#include "base/fail.h"
#include "base/files.h"
#include "cli/input/request_source.h"
#include "frontend/media_options.h"
#include "wire/systemone.h"
#include "wire/workflow.h"

namespace sayso::cli {
namespace fs = std::filesystem;

void RowSource::declare(Options& options, const std::string& what, bool several) {
  if (several) {
    options.positionals("rows", "FILE", paths_, what + ", or - for standard input");
  } else {
    options.positional("rows", "FILE", only_path_, what + ", or - for standard input");
  }
  options.text("workflow", "FILE", workflow_path_,
               "The questions (the profile's, or each row's own)");
  RowFiles::declare(options);
}

void RowSource::read_questions(const Profile* profile) {
  if (!only_path_.empty()) paths_ = {only_path_};
  if (paths_.empty()) fail(ErrorCode::invalid, "name the file of rows (see --help)");
  decoders = folder_of_program();
  if (!workflow_path_.empty()) {
    workflow = read_workflow_file(Field(read_json_argument(workflow_path_)));
    validate(workflow);
  } else if (profile != nullptr) {
    workflow = profile->workflow();
  }
}

std::vector<fs::path> RowSource::files() const {
  std::vector<fs::path> all(std::from_range, paths_);
  all.emplace_back(workflow_path_);
  std::ranges::replace(all, "-", "/dev/stdin");
  return all;
}

void check_outputs(const std::string& first, const std::string& second, bool may_replace) {
  if (!first.empty() && !second.empty() &&
      fs::weakly_canonical(fs::absolute(first)) == fs::weakly_canonical(fs::absolute(second))) {
    fail(ErrorCode::invalid, "{} is named for two outputs", first);
  }
  for (const std::string& output : {first, second}) {
    if (!output.empty()) check_new_file(output, may_replace);
  }
}

}  // namespace sayso::cli
