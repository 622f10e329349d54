#include <malloc.h>
#include <sys/resource.h>

#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/fail.h"
#include "server/http/connection.h"

namespace sayso::server {
namespace {
namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

tcp::endpoint resolve(asio::io_context& network, const Options& options) {
  error_code error;
  const auto found =
      tcp::resolver(network).resolve(options.host == "localhost" ? "127.0.0.1" : options.host,
                                     std::to_string(options.port), tcp::resolver::passive, error);
  if (error) fail(ErrorCode::invalid, "--host {}: {}", options.host, error.message());
  return found.begin()->endpoint();
}

// One thread does all of the network's work, and hands each admitted request to a worker.
class Server {
 public:
  explicit Server(const Options& options)
      : options_(options),
        endpoint_(resolve(network_, options)),
        api_(options, endpoint_.address().is_loopback()) {}

  void run() {
    // The port is claimed before the model loads, so that a clash shows at once, but it takes no
    // connection until there is a model to answer.
    on_port([&] {
      acceptor_.open(endpoint_.protocol());
      acceptor_.set_option(tcp::acceptor::reuse_address(true));
      acceptor_.bind(endpoint_);
    });
    signals_.add(SIGHUP);
    api_.load_model();
    signals_.add(SIGTERM);
    signals_.add(SIGINT);
    on_port([&] { acceptor_.listen(); });
    const std::string host = endpoint_.address().to_string();
    const EngineInfo info = api_.engine()->info();
    options_.log(std::format(
        "listening on http://{}:{} with {} ({}, {} threads, {} MiB of cache for {} tokens)",
        endpoint_.address().is_v6() ? "[" + host + "]" : host, acceptor_.local_endpoint().port(),
        info.name, info.gpu.empty() ? info.isa : info.gpu, info.threads, info.cache_bytes >> 20,
        info.cache_tokens));
    accept();
    await_signal();
    sweep();
    network_.run();
    workers_.join();
    reloader_.stop();
    reloader_.join();
  }

 private:
  template <class Step>
  void on_port(const Step& step) {
    try {
      step();
    } catch (const boost::system::system_error& error) {
      fail(ErrorCode::io, "cannot listen on {} port {}: {}", options_.host, options_.port,
           error.code().message());
    }
  }

  void accept() {
    acceptor_.async_accept([this](const error_code& error, tcp::socket socket) {
      if (!error) start_connection(std::move(socket), connections_);
      if (connections_.draining) return;
      if (!error) return accept();
      pause_.expires_after(std::chrono::milliseconds(50));  // out of descriptors, most likely
      pause_.async_wait([this](const error_code& /*error*/) { accept(); });
    });
  }

  void sweep() {
    asio::post(reloader_, [this] { api_.remove_expired_uploads(); });
    sweeper_.expires_after(std::chrono::minutes(1));
    sweeper_.async_wait([this](const error_code& /*error*/) {
      if (!connections_.draining) sweep();
    });
  }

  void await_signal() {
    signals_.async_wait([this](const error_code& /*error*/, int signal) {
      if (signal != SIGHUP) return drain();
      if (!reload_waiting_.exchange(true)) asio::post(reloader_, [this] { reload(); });
      await_signal();
    });
  }

  void reload() {
    reload_waiting_ = false;
    try {
      api_.load_model();
      api_.metrics().count_reload(true);
      options_.log("reloaded " + api_.engine()->info().name);
    } catch (const std::exception& error) {
      api_.metrics().count_reload(false);
      options_.log(std::format("the reload failed, and the old model stays: {}", error.what()));
    }
  }

  void drain() {
    options_.log("stopping once the admitted requests are answered");
    signals_.remove(SIGTERM);  // a second one ends the process
    signals_.remove(SIGINT);
    connections_.draining = true;
    acceptor_.close();
    sweeper_.cancel();
    for (const auto& [connection, close_if_idle] : connections_.open) close_if_idle();
  }

  const Options& options_;
  asio::io_context network_{1};
  tcp::endpoint endpoint_;
  Api api_;
  tcp::acceptor acceptor_{network_};
  asio::signal_set signals_{network_};
  asio::steady_timer pause_{network_};
  asio::steady_timer sweeper_{network_};
  std::atomic<bool> reload_waiting_ = false;
  asio::thread_pool workers_{static_cast<std::size_t>(options_.max_queue)};
  asio::thread_pool reloader_{1};
  Connections connections_{options_, api_, workers_};
};

}  // namespace

void serve(const Options& options) {
  std::signal(SIGPIPE, SIG_IGN);  // a closed log must not end the server
  std::signal(SIGXFSZ, SIG_IGN);  // nor a limit on file size
  // Left to itself this threshold grows, and then large bodies stay in the workers' heaps for good.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  Server(options).run();
}

}  // namespace sayso::server
