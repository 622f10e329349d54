#include "media/helper.h"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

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

}  // namespace

Json decode_in_helper(const std::filesystem::path& program, const Attachment& file,
                      Index most_characters, double seconds, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  const Child child(program, {file.extension, std::to_string(most_characters)});
  std::string_view input = file.bytes;
  std::string output;
  while (child.exchange(input, output)) {
    if (stop.stop_requested()) throw cancellation();
    if (std::chrono::steady_clock::now() > deadline)
      fail(ErrorCode::invalid, "it was not decoded within {} seconds (--decode-timeout)", seconds);
  }
  Json reply = Json::parse(output, nullptr, false);
  if (!reply.is_object())
    fail(ErrorCode::invalid,
         "it is damaged, or takes too much memory: its decoder ended without a result");
  if (reply.contains("error")) {
    throw Error(reply.value("needs_sight", false) ? ErrorCode::unavailable : ErrorCode::invalid,
                reply["error"]);
  }
  return reply;
}

}  // namespace sayso
