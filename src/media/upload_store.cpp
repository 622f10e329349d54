#include "media/upload_store.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <map>

#include "base/fail.h"
#include "base/files.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;

constexpr std::string_view kDraft = ".draft";

// Small files count for more, which bounds their number and so the time of a sweep.
Index charge_for(Index bytes) {
  return std::max<Index>(bytes, 64 << 10);
}

// Nothing else in the folder is ever read, counted or removed.
bool is_content_name(std::string_view name) {
  return name.size() > 33 && name.size() < 40 && name.find_first_not_of("0123456789abcdef") == 32 &&
         name[32] == '.' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789", 33) ==
             std::string_view::npos;
}

// Keeps other threads and processes from changing the folder.
struct FolderLock {
  explicit FolderLock(const fs::path& folder) : file(folder, O_RDONLY | O_DIRECTORY) {
    file.lock();
  }
  File file;
};

}  // namespace

bool UploadStore::is_live(const fs::path& path) const {
  std::error_code gone;
  return fs::is_regular_file(fs::symlink_status(path, gone)) &&
         fs::file_time_type::clock::now() -
                 std::chrono::duration<double, std::ratio<3600>>(options_.hours) <
             fs::last_write_time(path, gone);
}

// Removes expired files, and temporary files that a crash left. Makes the rest private, and returns
// the quota that they use.
Index UploadStore::sweep() const {
  Index used = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(options_.folder)) {
    const fs::path& path = entry.path();
    const bool draft = path.extension() == kDraft;
    if (!is_content_name((draft ? path.stem() : path.filename()).string())) continue;
    if (!draft && is_live(path)) {
      used += charge_for(static_cast<Index>(entry.file_size()));
      std::error_code not_ours;
      fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write, not_ours);
    } else {
      fs::remove(path);
    }
  }
  return used;
}

void UploadStore::remove_expired() const {
  if (!fs::exists(options_.folder)) return;
  const FolderLock lock(options_.folder);
  (void)sweep();
}

std::optional<std::vector<std::string>> UploadStore::add(std::span<const Attachment> files) const {
  make_folders(fs::absolute(options_.folder / "").parent_path().parent_path());
  if (mkdir(options_.folder.c_str(), 0700) != 0 && errno != EEXIST)
    fail_on_file("create", options_.folder, ErrorCode::io);
  std::vector<std::string> names;
  std::map<fs::path, std::string_view> fresh;
  for (const Attachment& file : files)
    fresh[options_.folder / names.emplace_back(file.content_name())] = file.bytes;
  Index wanted = 0;
  for (const auto& [path, bytes] : fresh) wanted += charge_for(std::ssize(bytes));
  if (wanted > options_.quota)
    fail(ErrorCode::invalid, "the files are larger than all of `upload_quota`");

  const FolderLock lock(options_.folder);
  Index used = sweep();
  std::erase_if(fresh, [](const auto& file) { return fs::exists(file.first); });
  for (const auto& [path, bytes] : fresh) used += charge_for(std::ssize(bytes));
  if (!fresh.empty() && used > options_.quota) return std::nullopt;

  // All writes that a full disk can fail are done before the first file is renamed.
  const auto draft_of = [](fs::path path) { return path += kDraft; };
  try {
    for (const auto& [path, bytes] : fresh) {
      const File draft(draft_of(path), O_WRONLY | O_CREAT | O_EXCL, 0600);
      draft.write(bytes);
      draft.sync();
    }
  } catch (const Error&) {
    (void)sweep();
    throw;
  }
  for (const auto& [path, bytes] : fresh) fs::rename(draft_of(path), path);
  for (const std::string& name : names)
    fs::last_write_time(options_.folder / name, fs::file_time_type::clock::now());
  lock.file.sync();
  return names;
}

std::optional<std::string> UploadStore::find(const std::string& name) const {
  if (!is_content_name(name) || !is_live(options_.folder / name)) return std::nullopt;
  return read_file(options_.folder / name);
}

}  // namespace sayso
