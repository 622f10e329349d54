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

File::File(fs::path path, int flags, unsigned mode)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, mode)) {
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
  // A pipe or a terminal has nothing to sync, and says so with EINVAL.
  if (fdatasync(descriptor_) != 0 && errno != EINVAL) fail_on_file("write", path_);
}

namespace {

std::string read_all(const File& file) {
  std::string text;
  std::array<char, 1 << 16> block{};
  while (const Index count = file.read(block)) text.append(block.data(), count);
  return text;
}

// Follows symbolic links to the final path, which need not exist yet.
fs::path behind_links(fs::path path) {
  constexpr int kMostLinks = 40;  // as in Linux, which then reports the loop
  for (int links = 0; links < kMostLinks && fs::is_symlink(path); ++links)
    path = path.parent_path() / fs::read_symlink(path);
  return path;
}

}  // namespace

std::string read_file(const fs::path& path) {
  return read_all(File(path, O_RDONLY));
}

std::string read_standard_input() {
  return read_all(File::standard_input());
}

// Stdin is opened write-only and the others read-only, so that using them still fails.
void reserve_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

void replace_file(const fs::path& name, const std::function<void(const File&)>& fill) {
  struct stat old{};
  const bool exists = stat(name.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail_on_file("replace", name);
  if (exists && !S_ISREG(old.st_mode)) return fill(File(name, O_WRONLY));
  const fs::path path = behind_links(name);
  const fs::path draft = std::format("{}.{}.part", path.string(), gettid());
  try {
    unlink(draft.c_str());  // what a crash left
    const File out(draft, O_WRONLY | O_CREAT | O_EXCL, exists ? 0600 : 0666);
    if (exists) {
      // Its group's rights must not pass to another group.
      const bool same_group = fchown(out.descriptor(), old.st_uid, old.st_gid) == 0 ||
                              fchown(out.descriptor(), -1, old.st_gid) == 0;
      fchmod(out.descriptor(), old.st_mode & (same_group ? 0777 : 0707));
    }
    fill(out);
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
  if (fs::is_directory(path))
    fail(ErrorCode::invalid, "{} exists, and is not a file", path.string());
  if (fs::is_other(path)) return;
  if (!may_replace && fs::exists(path) && !fs::is_empty(path))
    fail(ErrorCode::invalid, "{} exists; give `overwrite` to replace it", path.string());
  if (access(fs::absolute(behind_links(path)).parent_path().c_str(), W_OK) != 0)
    fail_on_file("create", path);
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
