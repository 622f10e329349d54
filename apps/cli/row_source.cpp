#include "cli/row_source.h"

#include "base/fail.h"
#include "base/files.h"
#include "cli/request_source.h"
#include "cli/terminal.h"
#include "decision/systemone.h"
#include "decision/workflow.h"

namespace sayso::cli {

void RowSource::declare(Options& options, const std::string& what) {
  options.positional("rows", "FILE", path_, what + ", or - for standard input");
  options.text("workflow", "FILE", workflow_path_, "The questions, unless each row has its own");
  options.list("column", "NAME", reading.columns,
               "The state's column (state, text or context); repeat it for several");
  options.choice<RowFormat>("input-format", reading.format, kRowFormatNames,
                            "(by the extension, or the first lines)");
}

RowReader& RowSource::open() {
  if (path_.empty()) fail(ErrorCode::invalid, "name the file of rows (see --help)");
  if (!workflow_path_.empty()) {
    workflow = read_workflow_file(Field(read_json_argument(workflow_path_)));
    validate(workflow);
  }
  in_file([&] { reader_.emplace(path_, reading, workflow.questions); });
  if (const Index titles = reader_->header().titles; titles > 0) {
    notify(std::format("{}: lines above the header, passed over: {}", name(), titles));
  }
  return *reader_;
}

std::vector<LabelledRow> RowSource::read_labelled() {
  RowReader& reader = open();
  return in_file([&] { return read_labelled_rows(reader, workflow); });
}

void RowSource::protect_from(const std::filesystem::path& output) const {
  refuse_to_overwrite(path_ == "-" ? "/dev/stdin" : path_, output);
  refuse_to_overwrite(workflow_path_, output);
}

void RowSource::check_outputs(const std::string& first, const std::string& second,
                              bool may_replace) const {
  if (!first.empty() && !second.empty() &&
      std::filesystem::weakly_canonical(std::filesystem::absolute(first)) ==
          std::filesystem::weakly_canonical(std::filesystem::absolute(second))) {
    fail(ErrorCode::invalid, "{} is named for two outputs", first);
  }
  for (const std::string& output : {first, second}) {
    if (output.empty()) continue;
    protect_from(output);
    check_new_file(output, may_replace);
  }
}

}  // namespace sayso::cli
