#include "base/fail.h"
#include "base/system.h"
#include "cli/commands/commands.h"
#include "frontend/media_options.h"
#include "frontend/model_options.h"
#include "frontend/terminal.h"
#include "server/options.h"

namespace sayso::cli {
namespace {

class Serve final : public Command {
 public:
  Serve() : Command("serve", "Serve the HTTP API") {
    options.group("Server");
    options.text("host", "ADDRESS", server_.host, "Where to listen (127.0.0.1)");
    options.integer("port", server_.port, 0, 65535, "The port; 0 takes a free one (5000)");
    options.flag("log-requests", server_.log_requests, "Log each request's route, status and time");
    options.group("Access");
    options.add("api-key", Options::Kind::secret, "KEY",
                "Require this key; SAYSO_API_KEY keeps it out of the process list",
                [this](const std::string& key) {
                  // Most likely an unset variable, which must not turn authentication off.
                  if (key.empty()) fail(ErrorCode::invalid, "must not be empty");
                  server_.api_key = key;
                });
    options.flag("allow-no-key", server_.allow_no_key, "Listen beyond loopback without a key");
    options.list("allow-host", "NAME", server_.allowed_hosts,
                 "A name by which clients call this server; repeat it");
    options.list("cors-origin", "ORIGIN", server_.cors_origins,
                 "Let pages from this origin use the server; repeat it");
    options.group("Limits");
    options.size("max-body", server_.max_body,
                 "Of a request, before and after decompression (32MiB)");
    options.integer("max-queue", server_.max_queue, 1, 4096,
                    "Requests admitted at once; more get a 529 (128)");
    options.size("request-memory", server_.request_memory,
                 "To parse and plan the requests in progress; more of them wait (256MiB)");
    options.integer("max-connections", server_.max_connections, 1, 65536, "Open connections (512)");
    options.number("client-timeout", server_.client_timeout, 0.01, 3600,
                   "Seconds to send a head, a body, or to take a reply (15)");
    options.number("idle-timeout", server_.idle_timeout, 0.01, 86400,
                   "Seconds between a connection's requests (75)");
    media_.declare(options);
    options.size("media-memory", server_.media_memory,
                 "For the decoded attachments of requests in progress (1GiB)");
    options.size("media-cache", media_cache_, "For those of earlier requests (256MiB)");
    options.text("upload-dir", "DIR", server_.uploads.folder,
                 "Where uploads are kept (~/.cache/sayso-uploads)");
    options.size("upload-quota", server_.uploads.quota, "Of all uploads together (1GiB)");
    options.number("upload-ttl-hours", server_.uploads.hours, 0.0001, 1e6,
                   "After which an upload is removed (24)");
    model_.declare(options);
    model_.declare_towers(options);
  }

  int run() override {
    if (server_.max_body > Index{1} << 30) fail(ErrorCode::invalid, "--max-body: the most is 1GiB");
    server_.engine = model_.engine;
    server_.confidence = model_.confidence;
    server_.media = media_.options();
    server_.media.cache_bytes = media_cache_;
    if (server_.uploads.folder.empty())
      server_.uploads.folder = user_cache_folder() / "sayso-uploads";
    server_.log = notify;
    server_.load_engine = [this] { return model_.load(); };
    server::serve(server_);
    return 0;
  }

 private:
  server::Options server_;
  MediaSource media_;
  Index media_cache_ = MediaOptions().cache_bytes;
  ModelOptions model_;
};

}  // namespace

std::unique_ptr<Command> make_serve() {
  return std::make_unique<Serve>();
}

}  // namespace sayso::cli
