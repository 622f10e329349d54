#include <fcntl.h>

#include <csignal>

#include "base/fail.h"
#include "cli/batch/job.h"
#include "cli/commands/commands.h"
#include "cli/input/row_source.h"
#include "fit/evaluation/evaluate.h"
#include "frontend/model_options.h"
#include "request/settings.h"
#include "scorers/fitted/profile.h"
#include "text/unicode.h"
#include "wire/systemone.h"

namespace sayso::cli {
namespace {

constexpr int kSomeRowsFailed = 5;
constexpr const char* kKeepsDialect = "dialect of the output";

std::string extension_of(const std::filesystem::path& path) {
  return ascii_lowered(path.extension().string());
}

// Null for a pipe, which can be read only once.
Json hash_of_file(const std::string& path) {
  if (!std::filesystem::is_regular_file(path) || path == "-" || path.starts_with("/dev/"))
    return {};
  const File file(path, O_RDONLY);
  Hasher hasher;
  std::string block(1 << 16, '\0');
  while (const std::size_t count = file.read(block)) hasher.add({block.data(), count});
  return hasher.digest();
}

class Batch final : public Command {
 public:
  Batch() : Command("batch", "Answer a workflow's questions for every row of a file") {
    source_.declare(options, "CSV, TSV, XLSX, JSON Lines or plain lines", false);
    options.group("Output");
    options.text("output", "FILE", output_path_, "A new file (standard output)");
    options.choice<RowFormat>("format", format_, std::span(kRowFormatNames).first(3),
                              "(by the output's extension, or as the input)");
    options.flag("resume", resume_, "Finish an output that was interrupted");
    options.flag("overwrite", overwrite_, "Replace an output that exists");
    options.flag("probabilities", probabilities_, "In a table, add a column for each option");
    options.text("prefix", "TEXT", prefix_, "Goes in front of the names that are added");
    model_.declare(options);
  }

  int run() override {
    if (resume_ && overwrite_) fail(ErrorCode::invalid, "give --resume or --overwrite, not both");
    std::signal(SIGXFSZ, SIG_IGN);  // a limit on file size is then an error like a full disk
    source_.read_questions(model_.profile().get());
    const std::string name = name_of_input(source_.path());
    RowReader reader =
        at_place(name, [&] { return source_.open(source_.path(), source_.workflow.questions); });
    protect(source_.files(), output_path_.empty() ? "/dev/stdout" : output_path_);
    protect(model_.files(), output_path_);
    const Request& workflow = source_.workflow;
    const RowWriter::Options format = output_format(reader);
    Job job(reader, workflow, format, name);
    Output output(output_path_, resume_      ? Output::IfExists::resume
                                : overwrite_ ? Output::IfExists::overwrite
                                             : Output::IfExists::refuse);

    const std::unique_ptr<Engine> engine =
        model_.load(job.has_own_questions() ? nullptr : &workflow);
    if (!workflow.questions.empty()) check_fits(*engine, workflow);  // or every row would fail
    const Output::Mark start = output.begin(describe_job(*engine, format));
    // A job that was begun in plain CSV or TSV is finished so.
    if (output.job().contains(kKeepsDialect))
      job.set_dialect(output_dialect(reader, format.format));
    const Output::Mark mark = job.run(*engine, output, start);
    if (mark.rows == 0) notify(name + " has no rows");
    if (mark.bad_rows == 0) return 0;
    notify(std::format("{} of {} rows were not answered; each has an {}answer_error", mark.bad_rows,
                       mark.rows, prefix_));
    return kSomeRowsFailed;
  }

 private:
  RowWriter::Options output_format(const RowReader& reader) {
    const std::string extension = extension_of(output_path_);
    const bool is_workbook = extension.starts_with(".xls") || extension == ".ods";
    if (is_workbook ||
        !(format_ || format_of(output_path_) || extension.empty() || extension == ".txt")) {
      fail(ErrorCode::invalid,
           "--output {}: Sayso does not write {} files; name a .csv, .tsv or .jsonl file",
           output_path_, extension);
    }
    const RowFormat like_input = reader.is_table() ? reader.format() : RowFormat::jsonl;
    return {format_.value_or(format_of(output_path_).value_or(like_input)),
            reader.is_table(),
            prefix_,
            probabilities_,
            model_.profile() && model_.profile()->max_error,
            model_.confidence};
  }

  // The input's, but for a delimiter that the output's format rules out.
  [[nodiscard]] TableDialect output_dialect(const RowReader& reader, RowFormat format) const {
    TableDialect dialect = reader.is_table() ? reader.dialect() : TableDialect();
    const bool named_alike = !format_ && extension_of(output_path_) == extension_of(source_.path());
    if (reader.is_table() && (named_alike || format == reader.format())) return dialect;
    dialect.delimiter = format == RowFormat::tsv ? '\t' : ',';
    return dialect;
  }

  // All that decides what is written.
  [[nodiscard]] Json describe_job(const Engine& engine, const RowWriter::Options& format) const {
    Request asked = source_.workflow;
    asked.settings = merged(asked.settings, model_.engine.settings);
    const Json layout = {std::to_underlying(format.format), prefix_, probabilities_,
                         std::to_underlying(format.rule)};
    return {
        {"input", hash_of_file(source_.path())},
        {"workflow", Hasher().add(to_text(request_json(asked, ""))).digest()},
        {"profile", model_.profile_path.empty() ? Json("") : hash_of_file(model_.profile_path)},
        {"model", Hasher().add(engine.info().fingerprint).digest()},
        {"recipe", model_.engine.recipe.empty() ? Json("") : hash_of_file(model_.engine.recipe)},
        {"choice of --encoder", model_.source.names.encoder.value_or("")},
        {"choice of --column", source_.reading.columns},
        {"choice of --encoding or --sheet", Json::array({source_.reading.encoding, source_.sheet})},
        {"format of the output", layout},
        {kKeepsDialect, "the input's"},
        {"version of Sayso", SAYSO_VERSION}};
  }

  RowSource source_;
  ModelOptions model_;
  std::string output_path_;
  std::optional<RowFormat> format_;
  std::string prefix_;
  bool resume_ = false;
  bool overwrite_ = false;
  bool probabilities_ = false;
};

}  // namespace

std::unique_ptr<Command> make_batch() {
  return std::make_unique<Batch>();
}

}  // namespace sayso::cli
