#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/types.h"
#include "media/contents.h"
#include "media/upload_store.h"
#include "sayso/engine.h"

namespace sayso::server {

struct Options {
  std::string host = "127.0.0.1";
  int port = 5000;  // 0 takes any free one

  std::string api_key;
  bool allow_no_key = false;  // beyond loopback
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> cors_origins;

  Index max_body = 32 << 20;         // bytes, before and after decompression
  Index max_queue = 128;             // requests admitted at once
  Index request_memory = 256 << 20;  // bytes, to parse and plan the requests in progress
  Index max_connections = 512;
  double client_timeout =
      15;  // seconds to send a request's head, and again its body, or to take a reply
  double idle_timeout = 75;  // between requests; longer than proxies keep theirs

  MediaOptions media;
  Index media_memory = Index{1} << 30;  // bytes of decoded attachments, of the requests in progress
  UploadStore::Options uploads;

  ConfidenceRule confidence = ConfidenceRule::typesafe;
  EngineOptions engine;  // as load_engine has them
  bool log_requests = false;
  std::function<void(std::string_view)> log;
  std::function<std::unique_ptr<Engine>()> load_engine;  // at the start, and on SIGHUP
};

// Serves until SIGTERM or SIGINT, and then until what was admitted has been answered.
void serve(const Options& options);

}  // namespace sayso::server
