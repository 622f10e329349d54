#include "frontend/row_files.h"

#include "base/fail.h"
#include "frontend/terminal.h"
#include "media/helper.h"
#include "text/unicode.h"

namespace sayso {

void RowFiles::declare(Options& options) {
  options.list("column", "NAME", reading.columns,
               "The state's column (state, text or context); repeat it for several");
  options.choice<RowFormat>("input-format", reading.format, kRowFormatNames,
                            "(by the extension, or the first lines)");
  options.text("encoding", "NAME", reading.encoding,
               "Of text without a byte order mark, such as windows-1252 (UTF-8)");
  options.text("sheet", "NAME", sheet, "Of a workbook that has several");
}

RowReader RowFiles::open(const std::string& path, std::span<const Question> questions) const {
  const std::string extension = ascii_lowered(std::filesystem::path(path).extension().string());
  if (extension == ".xls" || extension == ".ods")
    fail(ErrorCode::invalid, "save it as .xlsx or .csv");
  const auto open_sheet = [&] {
    Contents contents = decode_sheet(decoders, read_file(path), sheet);
    for (const std::string& part : contents.unread)
      notify(std::format("{}: not read: {}", path, part));
    return RowReader(RowReader::Sheet{std::move(contents.pieces.at(0).text)}, reading, questions);
  };
  RowReader reader = extension == ".xlsx" ? open_sheet() : RowReader(path, reading, questions);
  if (const Index titles = reader.header().titles; titles > 0)
    notify(std::format("{}: lines above the header, passed over: {}", name_of_input(path), titles));
  return reader;
}

std::vector<LabelledRow> RowFiles::read_labelled(std::span<const std::string> paths,
                                                 const Request& workflow, bool named) const {
  LabelledRows rows(workflow, paths.size() > 1);
  for (const std::string& path : paths) {
    // A row that is there twice would count as two.
    for (const std::string& earlier : std::span(paths.data(), &path)) {
      if (std::error_code missing; std::filesystem::equivalent(earlier, path, missing))
        fail(ErrorCode::invalid, "{} is named twice", path);
    }
    const std::string name = named ? name_of_input(path) : "";
    const auto read = [&] {
      RowReader reader = open(path, workflow.questions);
      rows.read(reader, name);
    };
    named ? at_place(name, read) : read();
  }
  return std::move(rows).take();
}

}  // namespace sayso
