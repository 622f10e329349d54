#include "server/http/connection.h"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <deque>
#include <format>
#include <random>

#include "server/http/body.h"
#include "text/unicode.h"

namespace sayso::server {
namespace {
namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Parser = http::request_parser<http::string_body>;

constexpr auto kResult = asio::as_tuple(asio::use_awaitable);  // errors are values, not exceptions
constexpr std::size_t kLongestHead = 16 << 10;
constexpr std::size_t kReadSize = 64 << 10;
constexpr double kLingerSeconds = 3;
constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";

// The client has gone, so there is nobody to answer.
struct Gone {};

std::string new_request_id() {
  static std::mt19937_64 random{std::uint64_t{std::random_device()()} << 32 |
                                std::random_device()()};
  return std::format("{:016x}{:016x}", random(), random());
}

void copy_head(const http::request<http::string_body>& message, HttpRequest& request) {
  const std::string_view target = message.target();
  request.method = message.method_string();
  request.path = target.substr(0, target.find('?'));
  for (const auto& field : message) {
    std::string& value = request.headers[ascii_lowered(field.name_string())];
    value.append(value.empty() ? "" : ", ").append(field.value());
  }
}

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(tcp::socket socket, Connections& shared)
      : socket_(std::move(socket)),
        shared_(shared),
        options_(shared.options),
        deadline_(socket_.get_executor()),
        news_(socket_.get_executor()) {}

  static awaitable<void> run(std::shared_ptr<Connection> self) {
    self->shared_.open[self.get()] = [&connection = *self] {
      error_code ignored;
      if (connection.idle_ && connection.socket_.available(ignored) == 0) {
        connection.socket_.cancel(ignored);
      }
    };
    try {
      self->socket_.set_option(tcp::no_delay(true));
      for (bool open = true; open;) open = co_await self->exchange();
      co_await self->linger();
    } catch (...) {  // whatever went wrong concerns this connection alone
    }
    error_code ignored;
    self->socket_.close(ignored);
    self->deadline_.cancel();
    self->shared_.open.erase(self.get());
  }

 private:
  // One request and its response. Returns whether the connection stays open.
  awaitable<bool> exchange() {
    const bool crowded = !served_ && std::ssize(shared_.open) > options_.max_connections;
    if (!crowded) co_await wait_for_request();
    served_ = true;
    const Clock::time_point start = Clock::now();
    Api::Call call(shared_.api);
    call.request.id = new_request_id();
    Parser parser;
    std::optional<HttpResponse> response;
    try {
      if (crowded) {
        throw HttpError(kOverloaded, std::format("the server has its limit of {} connections",
                                                 options_.max_connections));
      }
      co_await read_head(parser, call.request);
      response = shared_.api.answer_head(call.request);
      if (!response) {
        co_await read_body(parser, call);
        Api::admit(call);
      }
    } catch (const std::exception& error) {
      response = Api::refuse(call.request, error);
    }

    streaming_ = false;
    keep_alive_ = parser.is_done() && parser.get().keep_alive();
    if (!response) response = co_await work_on(call);
    shared_.api.record(call.request, response->status,
                       std::chrono::duration<double>(Clock::now() - start).count());
    co_await respond(call.request, std::move(*response));
    co_return keep_alive_ && !shared_.draining;
  }

  awaitable<void> wait_for_request() {
    if (buffer_.size() > 0) co_return;
    allow(served_ ? options_.idle_timeout : options_.client_timeout);
    idle_ = true;
    const auto [error, size] =
        co_await socket_.async_read_some(buffer_.prepare(kLongestHead), kResult);
    idle_ = false;
    if (error) throw Gone();
    buffer_.commit(size);
  }

  awaitable<void> read_head(Parser& parser, HttpRequest& request) {
    parser.header_limit(kLongestHead);
    parser.body_limit(options_.max_body);
    allow(options_.client_timeout);
    const auto [error, size] = co_await http::async_read_header(socket_, buffer_, parser, kResult);
    copy_head(parser.get(), request);
    check_read(error);
    if (request.headers.contains("transfer-encoding") && !parser.chunked()) {
      parser.get().keep_alive(false);  // there is no telling where the next request starts
      throw HttpError(400, "the only Transfer-Encoding is chunked");
    }
  }

  awaitable<void> read_body(Parser& parser, Api::Call& call) {
    allow(options_.client_timeout);
    if (ascii_lowered(call.request.header("expect")) == "100-continue") {
      co_await send(std::string(kContinue));
    }
    std::string& body = parser.get().body();
    if (parser.content_length().value_or(kReadSize) >= kReadSize) buffer_.reserve(kReadSize);
    while (!parser.is_done()) {
      const Index before = std::ssize(body);
      const auto [error, size] = co_await http::async_read_some(socket_, buffer_, parser, kResult);
      check_read(error);
      call.bytes.draw(std::ssize(body) - before);
    }
    call.request.body = std::move(body);
  }

  void check_read(const error_code& error) const {
    if (late_) {
      throw HttpError(408, std::format("the request did not arrive within {} seconds",
                                       options_.client_timeout));
    }
    if (!error) return;
    if (error == http::error::body_limit) fail_too_large(options_.max_body);
    if (error == http::error::header_limit || error == http::error::buffer_overflow) {
      throw HttpError(431, "the headers are larger than 16 KiB");
    }
    if (error.category() != make_error_code(http::error::bad_method).category()) throw Gone();
    throw HttpError(400, "not a valid HTTP request: " + error.message());
  }

  // Runs the call on a worker. Meanwhile it passes on what the call streams, and stops the call if
  // the client leaves. It always waits for the worker, which uses `call`.
  awaitable<HttpResponse> work_on(Api::Call& call) {
    std::deque<std::string> parts;
    std::optional<HttpResponse> response;
    const auto tell = [this, executor = socket_.get_executor()](auto update) {
      asio::post(executor, [this, update = std::move(update)]() mutable {
        update();
        news_.cancel();
      });
    };
    call.stream = [tell, &parts](std::string part) {
      tell([&parts, part = std::move(part)] { parts.push_back(part); });
    };
    asio::post(shared_.workers, [tell, &call, &response, &api = shared_.api] {
      tell([&response, done = api.answer(call)]() mutable { response = std::move(done); });
    });
    forget_deadline();
    working_ = &call.stop;
    watch_client();

    while (!response || !parts.empty()) {
      if (parts.empty()) {
        news_.expires_at(Clock::time_point::max());
        co_await news_.async_wait(kResult);
        continue;
      }
      std::string part = std::move(parts.front());
      parts.pop_front();
      try {
        if (!call.stop.stop_requested()) co_await send_event(call.request, std::move(part));
      } catch (const Gone&) {
        call.stop.request_stop();
      }
    }
    working_ = nullptr;
    socket_.cancel();
    co_return std::move(*response);
  }

  // A socket that is readable with nothing to read has been closed. Anything else that arrives is
  // the next request, and is kept for it.
  void watch_client() {
    socket_.async_wait(tcp::socket::wait_read,
                       [this, self = shared_from_this(), watched = ++watches_](error_code error) {
                         if (working_ == nullptr || watched != watches_) return;
                         socket_.non_blocking(true, error);
                         if (buffer_.size() >= kReadSize) return;
                         buffer_.commit(socket_.read_some(buffer_.prepare(kLongestHead), error));
                         if (error && error != asio::error::would_block) {
                           working_->request_stop();
                         } else {
                           watch_client();
                         }
                       });
  }

  std::string head_of(const HttpRequest& request, HttpResponse& response,
                      std::optional<std::size_t> length) {
    shared_.api.decorate(request, response);
    keep_alive_ = keep_alive_ && length && !shared_.draining;
    const std::string_view reason =
        response.status == kOverloaded
            ? "Overloaded"
            : std::string_view(http::obsolete_reason(http::int_to_status(response.status)));
    std::string head = std::format("HTTP/1.1 {} {}\r\nConnection: {}\r\n", response.status, reason,
                                   keep_alive_ ? "keep-alive" : "close");
    if (response.status != 204) head += std::format("Content-Type: {}\r\n", response.content_type);
    if (response.status != 204 && length) head += std::format("Content-Length: {}\r\n", *length);
    for (const auto& [name, value] : response.headers) {
      head += std::format("{}: {}\r\n", name, value);
    }
    return head + "\r\n";
  }

  // An event stream has no length, and ends with its connection.
  awaitable<void> send_event(const HttpRequest& request, std::string event) {
    if (!std::exchange(streaming_, true)) {
      HttpResponse opening{.content_type = "text/event-stream"};
      opening.headers.emplace_back("X-Accel-Buffering",
                                   "no");  // or nginx would hold the events back
      event.insert(0, head_of(request, opening, std::nullopt));
    }
    allow(options_.client_timeout);
    co_await send(std::move(event));
    forget_deadline();
  }

  awaitable<void> respond(const HttpRequest& request, HttpResponse response) {
    if (streaming_) {
      std::string last = response.status == 200 ? response.body : "data: " + response.body + "\n\n";
      co_await send_event(request, std::move(last));
      co_return;
    }
    std::string message = head_of(request, response, response.body.size());
    if (request.method != "HEAD") message += response.body;
    allow(options_.client_timeout);
    co_await send(std::move(message));
  }

  awaitable<void> send(std::string text) {
    const auto [error, size] = co_await asio::async_write(socket_, asio::buffer(text), kResult);
    if (error) throw Gone();
  }

  // Closing on unread data resets the connection, and the client would lose the refusal.
  awaitable<void> linger() {
    socket_.shutdown(tcp::socket::shutdown_send);
    if (std::ssize(shared_.open) > 2 * options_.max_connections) co_return;
    allow(shared_.draining ? 0.1 : kLingerSeconds);
    buffer_.clear();
    while (!late_) {
      co_await socket_.async_read_some(buffer_.prepare(kReadSize), asio::use_awaitable);
    }
  }

  // Whatever the socket waits for is cancelled after this long.
  void allow(double seconds) {
    late_ = false;
    cancel_after(seconds);
  }
  void cancel_after(double seconds) {
    deadline_.expires_after(
        std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds)));
    deadline_.async_wait([this, self = shared_from_this()](error_code error) {
      if (error || deadline_.expiry() > Clock::now()) return;
      late_ = true;
      socket_.cancel(error);
      if (socket_.is_open()) {
        cancel_after(0.05);  // that missed if it fell between two partial transfers
      }
    });
  }
  void forget_deadline() { deadline_.expires_at(Clock::time_point::max()); }

  tcp::socket socket_;
  Connections& shared_;
  const Options& options_;
  boost::beast::flat_buffer buffer_{2 * kReadSize};
  asio::steady_timer deadline_;
  asio::steady_timer news_;  // cancelled when a worker has something for this connection
  std::stop_source* working_ = nullptr;
  std::uint64_t watches_ = 0;
  bool served_ = false;
  bool idle_ = false;
  bool late_ = false;
  bool keep_alive_ = false;
  bool streaming_ = false;
};

}  // namespace

void start_connection(tcp::socket socket, Connections& shared) {
  const auto executor = socket.get_executor();
  asio::co_spawn(executor, Connection::run(std::make_shared<Connection>(std::move(socket), shared)),
                 asio::detached);
}

}  // namespace sayso::server
