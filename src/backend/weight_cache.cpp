#include "backend/weight_cache.h"

#include <fcntl.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <atomic>
#include <cstring>

#include "base/files.h"
#include "base/parallel.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;

// The file is a Header, an Entry per block, and the blocks, each padded to kAlignment.
struct Header {
  std::uint64_t identity;
  std::uint64_t blocks;
};
struct Entry {
  std::uint64_t name;
  std::uint64_t size;
  std::uint64_t checksum;
};
constexpr Index kAlignment = 64;

std::uint64_t hash(std::string_view text) {
  return XXH3_64bits(text.data(), text.size());
}

std::uint64_t checksum(std::uint64_t name, Bytes block) {
  return XXH3_64bits(block.data(), block.size()) ^ name;
}

Index padded(std::uint64_t size) {
  return round_up(static_cast<Index>(size), kAlignment);
}

// Temporary files that killed writers left. The caller holds the lock, so none is in use.
void remove_drafts(const fs::path& file) {
  std::error_code ignored;
  for (const fs::path& other : fs::directory_iterator(file.parent_path(), ignored)) {
    if (other.extension() == ".part" && other.stem().stem() == file.filename()) {
      fs::remove(other, ignored);
    }
  }
}

}  // namespace

WeightCache::WeightCache(fs::path file, std::string_view identity, int threads)
    : file_(std::move(file)), identity_(hash(identity)) {
  if (access(file_.c_str(), R_OK) == 0 && !load(threads)) {
    blocks_.clear();
    memory_.clear();
  }
}

bool WeightCache::load(int threads) {
  const Mapping& file = memory_.emplace_back(Mapping::of_file(file_));
  const std::uint64_t size = file.size();
  if (size < sizeof(Header)) return false;
  const Header header = *file.data<Header>();
  if (header.identity != identity_ || header.blocks > (size - sizeof header) / sizeof(Entry)) {
    return false;
  }
  const std::span entries(reinterpret_cast<const Entry*>(file.data() + sizeof header),
                          header.blocks);
  std::uint64_t offset = padded(sizeof header + entries.size_bytes());
  for (const Entry& entry : entries) {
    if (offset > size || entry.size > size - offset) return false;
    blocks_[entry.name] = file.bytes().subspan(offset, entry.size);
    offset += padded(entry.size);
  }
  // Damage would give wrong answers silently. The same reads map the pages for the first pass.
  std::atomic<bool> whole = offset == size;
  for_each_item(threads, std::ssize(entries), [&](Index i, int /*thread*/) {
    const Entry& entry = entries[i];
    if (checksum(entry.name, blocks_.at(entry.name)) != entry.checksum) whole = false;
  });
  return whole;
}

const std::byte* WeightCache::get(std::string_view name, Index size,
                                  const std::function<void(std::byte*)>& fill) {
  if (only_note) {
    only_note(name, size);
    return nullptr;
  }
  Bytes& block = blocks_[hash(name)];
  if (std::ssize(block) != size) {
    const Mapping memory = Mapping::zeroed(size);
    fill(memory.data());
    after_fill();
    block = memory_.emplace_back(memory).bytes();
    changed_ = true;
  }
  return block.data();
}

bool WeightCache::save() {
  if (!changed_ || file_.empty()) return false;
  make_folders(file_.parent_path());
  const File folder(file_.parent_path(), O_RDONLY);
  folder.lock();
  remove_drafts(file_);

  std::vector<std::uint64_t> index = {identity_, blocks_.size()};
  for (const auto& [name, block] : blocks_) {
    index.insert(index.end(), {name, block.size(), checksum(name, block)});
  }
  replace_file(file_, [&](const File& out) {
    const auto write_padded = [&](Bytes bytes) {
      out.write(bytes);
      out.write(std::string(padded(bytes.size()) - bytes.size(), '\0'));
    };
    write_padded(std::as_bytes(std::span(index)));
    for (const auto& [name, block] : blocks_) write_padded(block);
  });
  changed_ = false;
  return true;
}

}  // namespace sayso
