#include "media/helper.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>

#include "base/fail.h"
#include "base/files.h"

namespace sayso {
namespace {

// A child whose standard input and output are one socket. It gets no other descriptor and no
// environment, and does not outlive this.
class Child {
 public:
  Child(const std::filesystem::path& program, std::vector<std::string> words) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
      fail_on_file("connect to", program);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int standard : {STDIN_FILENO, STDOUT_FILENO})
      posix_spawn_file_actions_adddup2(&actions, ends[1], standard);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    words.insert(words.begin(), program);
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
    const int error =
        posix_spawn(&id_, program.c_str(), &actions, nullptr, arguments.data(), &arguments.back());
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
    if (error == 0) return;
    close(socket_);
    errno = error;
    fail_on_file("start", program, ErrorCode::io);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    kill(id_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
    close(socket_);
  }

  // Sends some of `input` or takes some output, or waits a moment. Returns false at the output's
  // end.
  bool exchange(std::string_view& input, std::string& output) const {
    pollfd ready{socket_, static_cast<short>(input.empty() ? POLLIN : POLLIN | POLLOUT), 0};
    if (poll(&ready, 1, 50) <= 0) return true;
    if (ready.revents == POLLOUT) {
      input.remove_prefix(std::max<Index>(
          0, send(socket_, input.data(), input.size(), MSG_NOSIGNAL | MSG_DONTWAIT)));
      if (input.empty()) shutdown(socket_, SHUT_WR);
      return true;
    }
    char block[1 << 16];
    const Index count = TEMP_FAILURE_RETRY(recv(socket_, block, sizeof block, 0));
    output.append(block, std::max<Index>(0, count));
    return count > 0;
  }

 private:
  pid_t id_ = 0;
  int socket_ = -1;
};

std::string program_for(const Attachment& file) {
  if (file.kind == MediaKind::document || file.kind == MediaKind::pdf) return "document";
  // libvips reads BMP only by way of ImageMagick.
  return file.kind == MediaKind::image && !file.bytes.starts_with("BM") ? "picture" : "recording";
}

template <class Value>
std::vector<Value> values_in(std::string_view bytes) {
  std::vector<Value> values(bytes.size() / sizeof(Value));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  return values;
}

Contents::Piece piece_of(const Record& record, std::string_view bytes) {
  using enum Record::Type;
  if (record.type == text) return {std::string(bytes)};
  if (record.type == sound) return {"", std::make_shared<Medium>(values_in<float>(bytes))};
  return {record.type == frame ? std::format("{:02}:{:02} ", record.second / 60, record.second % 60)
                               : "",
          std::make_shared<Medium>(
              record.type == frame ? Medium::Kind::frame : Medium::Kind::picture, record.width,
              record.size / 3 / std::max<Index>(1, record.width), values_in<std::uint8_t>(bytes)),
          record.type == figure};
}

Contents read_records(std::string_view output) {
  Contents contents;
  Record record;
  while (output.copy(reinterpret_cast<char*>(&record), sizeof record) == sizeof record) {
    const std::string_view bytes = output.substr(sizeof record, record.size);
    if (std::ssize(bytes) != record.size) break;
    output.remove_prefix(sizeof record + bytes.size());
    if (record.type == Record::Type::end) return contents;
    if (record.type == Record::Type::refusal) fail(ErrorCode::invalid, "{}", bytes);
    if (record.type == Record::Type::needs_sight)
      fail(ErrorCode::unavailable, "{}; {}", bytes, spell_options(kToSee));
    if (record.type == Record::Type::unread) {
      contents.unread.emplace(bytes);
    } else {
      contents.pieces.push_back(piece_of(record, bytes));
    }
  }
  fail(ErrorCode::invalid,
       "it is damaged, or takes too much memory: its decoder ended without a result");
}

Contents run_decoder(const std::filesystem::path& program, const std::string& format,
                     std::string_view input, const DecodeOrder& order, double seconds,
                     const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  std::vector<std::string> words = {format};
  for (const Index number : {order.most_characters, order.most_pictures, order.most_frames,
                             order.most_seconds, order.hears, order.flags})
    words.push_back(std::to_string(number));
  const Child child(program, std::move(words));
  std::string output;
  while (child.exchange(input, output)) {
    if (stop.stop_requested()) throw cancellation();
    if (std::chrono::steady_clock::now() > deadline)
      fail(ErrorCode::invalid, "it was not decoded within {} seconds (`decode_timeout`)", seconds);
  }
  return read_records(output);
}

}  // namespace

Contents decode_in_helper(const std::filesystem::path& folder, const Attachment& file,
                          const DecodeOrder& order, double seconds, const std::stop_token& stop) {
  const std::string program = program_for(file);
  return run_decoder(folder / ("sayso-decode-" + program),
                     program == "document" ? file.extension : std::string(file.kind_name()),
                     file.bytes, order, seconds, stop);
}

Contents decode_sheet(const std::filesystem::path& folder, std::string_view workbook,
                      const std::string& name) {
  constexpr double kSeconds = 600;  // the decoder's own limit
  return run_decoder(folder / "sayso-decode-document", std::string(kSheetFormat) + name, workbook,
                     {.most_characters = INT32_MAX}, kSeconds, {});
}

}  // namespace sayso
