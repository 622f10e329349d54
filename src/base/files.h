#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "base/types.h"
#include "sayso/error.h"

namespace sayso {

// Throws an error that names the action, the path and the cause in errno. A path that does not
// exist gets the code `missing`.
[[noreturn]] void fail_on_file(std::string_view action, const std::filesystem::path& path,
                               ErrorCode missing = ErrorCode::invalid);

// An open file whose failures are errors that name it.
class File {
 public:
  File(std::filesystem::path path, int flags, unsigned mode = 0666);
  static File standard_input();
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] Index size() const;
  Index read(std::span<char> room) const;  // returns how much came; 0 at the end
  void read_at(Index offset, std::span<std::byte> room) const;  // fills it
  void write(Bytes bytes) const;
  void write(std::string_view text) const { write(std::as_bytes(std::span(text))); }
  void lock() const;  // waits until no other process holds the file; closing releases it
  [[nodiscard]] bool try_lock() const;
  void truncate(Index size) const;
  void sync() const;  // waits until what was written would survive a power cut

 private:
  File(int descriptor, std::filesystem::path name)
      : path_(std::move(name)), descriptor_(descriptor) {}

  std::filesystem::path path_;
  int descriptor_;
};

std::string read_file(const std::filesystem::path& path);
std::string read_standard_input();

// Opens /dev/null on any closed standard stream, or the next file would get its descriptor.
void reserve_standard_streams();

// Readers see the old file or the whole new one, whatever happens to this process. The new one has
// the old one's mode, and a symbolic link goes on leading to it.
void replace_file(const std::filesystem::path& name, const std::function<void(const File&)>& fill);

// Replaces the file with this text, durably.
void save_text(const std::filesystem::path& path, std::string_view text);

// Throws unless save_text could write there. Existing contents are an error without `may_replace`.
void check_new_file(const std::filesystem::path& path, bool may_replace);

// Throws if both are the same file.
void refuse_to_overwrite(const std::filesystem::path& input, const std::filesystem::path& output);

void make_folders(const std::filesystem::path& path);

}  // namespace sayso
