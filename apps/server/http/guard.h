#pragma once

#include "server/options.h"
#include "wire/http.h"

namespace sayso::server {

// Decides who may use the server.
class Guard {
 public:
  // Throws if the options would open the server to the network without a key, unasked.
  Guard(const Options& options, bool on_loopback);

  // Both throw an HttpError. The first keeps other sites' pages out, by Origin and by Host.
  void check_site(const HttpRequest& request) const;
  void check_key(const HttpRequest& request) const;

  // Lets a page on one of the allowed origins read the response.
  void add_cors_headers(const HttpRequest& request, HttpResponse& response) const;

 private:
  [[nodiscard]] bool allows_origin(std::string_view origin) const;

  const Options& options_;
  bool any_host_;
};

}  // namespace sayso::server
