#include "base/stored.h"

#include <fcntl.h>

#include <list>
#include <mutex>
#include <vector>

#include "base/files.h"

namespace sayso {

// Weights are wanted a row at a time, but each read costs a browser a trip to another process.
class PieceReader {
 public:
  explicit PieceReader(const std::filesystem::path& path)
      : file_(path, O_RDONLY), size_(file_.size()) {}
  ~PieceReader() {
    const std::scoped_lock lock(mutex);
    recent.remove_if([&](const Piece& piece) { return piece.owner == this; });
  }

  [[nodiscard]] Index size() const { return size_; }

  void copy(Index first, Index count, std::byte* out) const {
    const std::scoped_lock lock(mutex);
    while (count > 0) {
      const Piece& piece = piece_with(first);
      const Index step = std::min(count, piece.end() - first);
      out = std::copy_n(&piece.bytes[first - piece.start], step, out);
      first += step;
      count -= step;
    }
  }

 private:
  static constexpr Index kShortest = 256 << 10;
  static constexpr Index kLongest = 8 << 20;
  static constexpr Index kKept = 128 << 20;  // a layer's weights are sampled, and then packed

  struct Piece {
    const PieceReader* owner = nullptr;
    Index start = 0;
    std::vector<std::byte> bytes;

    [[nodiscard]] Index end() const { return start + std::ssize(bytes); }
  };

  [[nodiscard]] std::list<Piece>::iterator find(Index offset) const {
    return std::ranges::find_if(recent, [&](const Piece& piece) {
      return piece.owner == this && piece.start <= offset && offset < piece.end();
    });
  }

  // Pieces double while they follow one another. Rows that are looked up in a table get short ones.
  [[nodiscard]] const Piece& piece_with(Index offset) const {
    if (const auto known = find(offset); known != recent.end()) {
      recent.splice(recent.begin(), recent, known);
      return *known;
    }
    const Index start = offset / kShortest * kShortest;
    const auto before = find(start - 1);
    const Index wanted = before == recent.end() ? kShortest : 2 * std::ssize(before->bytes);
    std::vector<std::byte> bytes(std::min({wanted, kLongest, size_ - start}));
    file_.read_at(start, bytes);
    recent.push_front({this, start, std::move(bytes)});
    Index held = 0;
    recent.remove_if([&](const Piece& piece) { return (held += std::ssize(piece.bytes)) > kKept; });
    return recent.front();
  }

  // Shared by all files, so that a model in many shards takes no more.
  static inline std::mutex mutex;
  static inline std::list<Piece> recent;  // the latest first

  File file_;
  Index size_;
};

void StoredBytes::copy_to(std::byte* out) const {
  if (file_ != nullptr) return file_->copy(start_, size_, out);
  std::copy_n(memory_ + start_, size_, out);
}

const std::byte* StoredBytes::read_from_file() const {
  thread_local std::vector<std::byte> room;
  if (std::ssize(room) < size_) room.resize(size_);
  copy_to(room.data());
  return room.data();
}

StoredFile::StoredFile(const std::filesystem::path& path, bool mapped) {
  if (mapped) {
    mapping_ = Mapping::of_file(path);
    bytes_ = mapping_.bytes();
  } else {
    pieces_ = std::make_shared<PieceReader>(path);
    bytes_ = {*pieces_, pieces_->size()};
  }
}

}  // namespace sayso
