#include "base/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "base/fail.h"

namespace sayso {
namespace fs = std::filesystem;
namespace {

// Repeats a system call that a signal interrupted.
template <class Call>
Index uninterrupted(const Call& call) {
  while (true) {
    if (const Index result = call(); result >= 0 || errno != EINTR) return result;
  }
}

}  // namespace

void fail_on_file(std::string_view action, const fs::path& path, ErrorCode missing) {
  const int cause = errno;
  fail(cause == ENOENT ? missing : ErrorCode::io, "cannot {} {}: {}", action, path.string(),
       std::generic_category().message(cause));
}

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_on_file("open", path_);
}

File File::standard_input() {
  return {dup(STDIN_FILENO), "standard input"};
}

File::~File() {
  close(descriptor_);
}

Index File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_on_file("measure", path_);
  return status.st_size;
}

Index File::read(std::span<char> room) const {
  const Index count = uninterrupted([&] { return ::read(descriptor_, room.data(), room.size()); });
  if (count < 0) fail_on_file("read", path_);
  return count;
}

void File::read_at(Index offset, std::span<std::byte> room) const {
  while (!room.empty()) {
    const Index count =
        uninterrupted([&] { return pread(descriptor_, room.data(), room.size(), offset); });
    if (count < 0) fail_on_file("read", path_);
    if (count == 0) fail(ErrorCode::io, "{} ended while it was being read", path_.string());
    room = room.subspan(count);
    offset += count;
  }
}

void File::write(Bytes bytes) const {
  while (!bytes.empty()) {
    const Index written =
        uninterrupted([&] { return ::write(descriptor_, bytes.data(), bytes.size()); });
    if (written < 0) fail_on_file("write", path_);
    bytes = bytes.subspan(written);
  }
}

void File::lock() const {
  if (uninterrupted([&] { return flock(descriptor_, LOCK_EX); }) != 0) fail_on_file("lock", path_);
}

bool File::try_lock() const {
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail_on_file("lock", path_);
  return false;
}

void File::truncate(Index size) const {
  if (ftruncate(descriptor_, size) != 0) fail_on_file("shorten", path_);
}

void File::sync() const {
  if (fdatasync(descriptor_) != 0) fail_on_file("write", path_);
}

namespace {

std::string read_all(const File& file) {
  std::string text;
  std::array<char, 1 << 16> block{};
  while (const Index count = file.read(block)) text.append(block.data(), count);
  return text;
}

}  // namespace

std::string read_file(const fs::path& path) {
  return read_all(File(path, O_RDONLY));
}

std::string read_standard_input() {
  return read_all(File::standard_input());
}

void replace_file(const fs::path& path, const std::function<void(const File&)>& fill) {
  const fs::path draft = std::format("{}.{}.part", path.string(), gettid());
  try {
    fill(File(draft, O_WRONLY | O_CREAT | O_TRUNC));
    if (rename(draft.c_str(), path.c_str()) != 0) fail_on_file("replace", path);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

void save_text(const fs::path& path, std::string_view text) {
  replace_file(path, [&](const File& out) {
    out.write(text);
    out.sync();
  });
}

void check_new_file(const fs::path& path, bool may_replace) {
  if (fs::exists(path) && !(may_replace && fs::is_regular_file(path))) {
    fail(ErrorCode::invalid, "{} exists{}", path.string(),
         may_replace ? ", and is not a file" : "; give --overwrite to replace it");
  }
  if (access(fs::absolute(path).parent_path().c_str(), W_OK) != 0) fail_on_file("create", path);
}

void refuse_to_overwrite(const fs::path& input, const fs::path& output) {
  std::error_code missing;
  if (fs::is_regular_file(output, missing) && fs::equivalent(input, output, missing)) {
    fail(ErrorCode::invalid, "{} is an input, and would be overwritten", output.string());
  }
}

void make_folders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail(ErrorCode::io, "cannot create {}: {}", path.string(), error.message());
}

}  // namespace sayso
