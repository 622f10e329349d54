#include "cli/batch/output.h"

#include <fcntl.h>

#include "base/fail.h"
#include "frontend/terminal.h"
#include "request/field.h"

namespace sayso::cli {
namespace fs = std::filesystem;

Output::Output(fs::path path, IfExists if_exists) : path_(std::move(path)) {
  if (!path_.empty()) {
    const bool stream = fs::exists(path_) && !fs::is_regular_file(path_);
    file_.emplace(path_, (stream ? O_WRONLY : O_RDWR) | O_CREAT | O_APPEND);
    if (!stream) {
      const fs::path real = fs::canonical(path_);
      journal_ = real.parent_path() / ("." + real.filename().string() + ".sayso-job");
    }
  }
  if (journal_.empty()) {
    if (if_exists == IfExists::resume)
      fail(ErrorCode::invalid, "--resume needs an --output that is a file");
    return;
  }
  if (!file_->try_lock()) fail(ErrorCode::invalid, "another job is writing {}", path_.string());
  if (file_->size() == 0 || if_exists == IfExists::overwrite) return;
  if (if_exists == IfExists::refuse) {
    fail(ErrorCode::invalid, "{} exists; give --resume to finish it, or --overwrite",
         path_.string());
  }
  resumes_ = true;
}

void Output::refuse(std::string_view reason) const {
  fail(ErrorCode::invalid, "cannot resume {}: {}. --overwrite starts again", path_.string(),
       reason);
}

Output::Mark Output::begin(Json job) {
  job_ = std::move(job);
  return resumes_ ? read_journal() : Mark{.input = Hasher().digest()};
}

Output::Mark Output::read_journal() {
  if (!fs::exists(journal_)) refuse(std::format("its journal, {}, is missing", journal_.string()));
  Json saved;
  Mark mark;
  std::string hash;
  try {
    saved = parse_json(read_file(journal_));
    const Field root(saved);
    mark = {root["rows"].integer(0, INT64_MAX), root["bad_rows"].integer(0, INT64_MAX),
            root["input"].text(), root["finished"].flag()};
    bytes_ = root["bytes"].integer(0, INT64_MAX);
    hash = root["contents"].text();
  } catch (const Error& error) {
    refuse(std::format("its journal is damaged: {}", error.what()));
  }
  for (const auto& [name, value] : job_.items()) {
    const Json* before = find_member(saved["job"], name);
    if (before != nullptr && !value.is_null() && *before != value)
      refuse(std::format("the {} has changed", name));
  }
  job_ = saved["job"];
  if (mark.finished && file_->size() != bytes_) refuse("it has been edited");
  check_contents(hash);
  return mark;
}

void Output::check_contents(const std::string& hash) {
  std::string block(1 << 16, '\0');
  for (Index left = bytes_, count = 1; left > 0 && count > 0; left -= count) {
    count = file_->read(std::span(block).first(std::min(left, std::ssize(block))));
    contents_.add({block.data(), static_cast<std::size_t>(count)});
  }
  if (contents_.digest() != hash) refuse("it has been edited");
}

void Output::rewind() {
  if (journal_.empty()) return;
  unchecked_ = resumes_ && bytes_ == 0;
  if (!unchecked_) file_->truncate(bytes_);
  if (!resumes_) commit({.input = Hasher().digest()});
}

void Output::write(std::string_view text) {
  if (std::exchange(unchecked_, false)) {
    std::string start(text.size(), '\0');
    start.resize(file_->read(start));
    if (!text.starts_with(start)) refuse("it has been edited");
    file_->truncate(0);
  }
  if (file_) {
    file_->write(text);
  } else {
    print(text);
  }
  bytes_ += std::ssize(text);
  contents_.add(text);
}

void Output::commit(const Mark& mark) {
  const auto now = std::chrono::steady_clock::now();
  if (journal_.empty() || (now - committed_ < std::chrono::seconds(1) && !mark.finished)) return;
  committed_ = now;
  file_->sync();  // first, so that the journal never claims more than the file has
  save_text(journal_, to_text({{"job", job_},
                               {"rows", mark.rows},
                               {"bad_rows", mark.bad_rows},
                               {"input", mark.input},
                               {"finished", mark.finished},
                               {"bytes", bytes_},
                               {"contents", contents_.digest()}}));
}

}  // namespace sayso::cli
