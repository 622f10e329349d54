#include "cli/batch/job.h"

#include <algorithm>
#include <map>

#include "base/fail.h"
#include "request/state.h"

namespace sayso::cli {
namespace {

constexpr Index kMostRows = 512;  // in a chunk
constexpr Index kMostBytes = 1 << 20;

// Each row in progress has a plan of every question, so a large workflow gets fewer rows at once.
Index rows_at_once(const Request& workflow) {
  Index options = 0;
  for (const Question& question : workflow.questions) options += 2 + std::ssize(question.options);
  return std::clamp<Index>(32768 / std::max<Index>(1, options), 4, kMostRows);
}

Index bytes_of(const Row& row) {
  Index bytes = std::ssize(row.source);
  for (const Json& cell : row.fields)
    bytes += cell.is_string() ? std::ssize(cell.get_ref<const std::string&>()) : 0;
  return bytes;
}

bool is_rows_fault(ErrorCode code) {
  return code == ErrorCode::invalid || code == ErrorCode::too_many_tokens ||
         code == ErrorCode::unavailable;
}

}  // namespace

Job::Job(RowReader& reader, const Request& workflow, RowWriter::Options format,
         std::string input_name)
    : reader_(reader), workflow_(workflow), input_name_(std::move(input_name)) {
  while (std::ssize(first_rows_) < kMostRows &&
         (first_rows_.empty() || !first_rows_.back().fault.empty())) {
    std::optional<Row> row = reader.next();
    if (!row) break;
    first_rows_.push_back(std::move(*row));
  }
  if (first_rows_.empty()) return;
  const Row& first = first_rows_.back();
  if (workflow.questions.empty() && !first.question && first.fault.empty()) {
    fail(ErrorCode::invalid,
         "the rows have no question and options of their own, so give the questions with "
         "--workflow");
  }
  writer_.emplace(std::move(format), workflow, first);
}

std::optional<Row> Job::next_row() {
  if (first_rows_.empty()) return reader_.next();
  Row row = std::move(first_rows_.front());
  first_rows_.pop_front();
  return row;
}

void Job::count(const Row& row) {
  ++mark_.rows;
  input_.add(row.source.empty() ? to_text(with_line_feeds(row.fields)) : row.source);
}

// A pipe cannot be compared ahead of time, but the rows that were answered can.
void Job::skip_to(const Output::Mark& mark) {
  while (mark_.rows < mark.rows) {
    const std::optional<Row> row = next_row();
    if (!row) break;
    count(*row);
  }
  if (input_.digest() != mark.input || (mark.finished && next_row())) {
    fail(ErrorCode::invalid, "cannot resume: the input has changed. --overwrite starts again");
  }
  mark_.bad_rows = mark.bad_rows;
}

// A chunk ends early when the input has to be waited for, so that a slow pipe gets its answers.
Job::Chunk Job::read_chunk() {
  Chunk chunk;
  const Index most = rows_at_once(workflow_);
  for (Index bytes = 0; std::ssize(chunk.rows) < most && bytes < kMostBytes;) {
    if (!chunk.rows.empty() && first_rows_.empty() && !reader_.lines().ready()) break;
    std::optional<Row> row = next_row();
    if (!row) break;
    if (row->fault.empty() && writer_) row->fault = writer_->objection(*row);
    if (row->fault.empty() && !row->question && workflow_.questions.empty()) {
      row->fault = "the row has no question and options of its own, and there is no --workflow";
    }
    bytes += bytes_of(*row);
    chunk.rows.push_back(std::move(*row));
    chunk.fractions.push_back(reader_.lines().fraction());
  }
  return chunk;
}

Request Job::request_of(const Row& row) const {
  Request request = workflow_;
  set_state(request, row.state);
  if (row.question) request.questions = {*row.question};
  return request;
}

void Job::start(Engine& engine, Chunk& chunk) const {
  chunk.replies.resize(chunk.rows.size());
  std::vector<std::size_t> shared;
  std::vector<std::size_t> own;
  std::vector<State> states;
  for (std::size_t i = 0; i < chunk.rows.size(); ++i) {
    const Row& row = chunk.rows[i];
    if (!row.fault.empty()) continue;
    (row.question ? own : shared).push_back(i);
    if (!row.question) states.push_back(row.state);
  }
  if (!shared.empty()) {
    std::vector<std::future<Reply>> replies = engine.start_many(workflow_, states);
    for (std::size_t i = 0; i < shared.size(); ++i)
      chunk.replies[shared[i]] = std::move(replies[i]);
  }
  // Rows with the same state run together, while it is in the prefix cache.
  std::map<std::string_view, std::size_t> first_with;
  for (const std::size_t i : own) first_with.try_emplace(chunk.rows[i].state.text, i);
  std::ranges::stable_sort(own, {},
                           [&](std::size_t i) { return first_with.at(chunk.rows[i].state.text); });
  for (const std::size_t i : own) {
    try {
      chunk.replies[i] = engine.start(request_of(chunk.rows[i]));
    } catch (const Error& error) {
      if (!is_rows_fault(error.code())) throw;
      chunk.rows[i].fault = error.what();
    }
  }
}

void Job::finish(Chunk chunk, Output& output, Progress& progress) {
  using namespace std::chrono_literals;
  std::string text;
  auto written = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < chunk.rows.size() && writer_; ++i) {
    Row& row = chunk.rows[i];
    std::optional<Reply> reply;
    try {
      if (row.fault.empty()) reply = chunk.replies[i].get();
    } catch (const Error& error) {
      if (!is_rows_fault(error.code())) fail(error.code(), "line {}: {}", row.line, error.what());
      row.fault = error.what();
    }
    if (!reply) {
      ++mark_.bad_rows;
      progress.interrupt(std::format("{}: line {}: {}", input_name_, row.line, row.fault));
    }
    const std::optional<Request> own = row.question ? std::optional(request_of(row)) : std::nullopt;
    writer_->append(text, row, own ? *own : workflow_, reply ? &*reply : nullptr);
    count(row);

    const auto now = std::chrono::steady_clock::now();
    if (i + 1 < chunk.rows.size() && now - written < 50ms) continue;
    written = now;
    output.write(std::exchange(text, ""));
    mark_.input = input_.digest();
    output.commit(mark_);
    progress.update(mark_.rows, chunk.fractions[i]);
  }
}

Output::Mark Job::run(Engine& engine, Output& output, const Output::Mark& mark) {
  skip_to(mark);
  output.rewind();
  if (writer_ && output.empty()) output.write(writer_->header());
  Progress progress("batch", "rows");
  progress.update(mark_.rows, mark_.rows == 0 ? std::min(0.0, reader_.lines().fraction())
                                              : reader_.lines().fraction());
  std::future<void> writing;
  for (Chunk chunk = read_chunk(); !chunk.rows.empty(); chunk = read_chunk()) {
    start(engine, chunk);
    if (writing.valid()) writing.get();
    writing = std::async(std::launch::async, &Job::finish, this, std::move(chunk), std::ref(output),
                         std::ref(progress));
  }
  if (writing.valid()) writing.get();
  progress.update(mark_.rows, 1);
  mark_.input = input_.digest();
  mark_.finished = true;
  output.commit(mark_);
  return mark_;
}

}  // namespace sayso::cli
