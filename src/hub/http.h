#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.h"

namespace sayso {

struct HttpRequest {
  std::string url;
  std::string bearer_token = {};  // sent to this host only, not to those that it redirects to
  std::optional<std::string> json_body = {};  // makes it a POST
  Index first_byte = 0;                       // to resume from
  // Gets the body of a successful reply piece by piece, in place of HttpReply::body.
  std::function<void(std::string_view)> sink = {};
  struct FormPart {
    std::string name;
    std::string_view value;
    std::string filename = {};
  };
  std::vector<FormPart> form = {};  // makes it a multipart POST, which follows no redirect
  double seconds = 0;               // for all of it; 0 for no limit
  std::stop_token stop = {};
};

struct HttpReply {
  long status = 0;
  std::string body;
  std::string failure;  // set if the transfer did not finish
  bool cannot_resume = false;
  Index retry_after = 0;  // seconds that the server asked for
  std::string next_page;  // from a Link header

  [[nodiscard]] bool ok() const { return failure.empty() && status / 100 == 2; }
  // Whether the same request may succeed later.
  [[nodiscard]] bool is_transient() const {
    return status == 408 || status == 429 || status / 100 == 5;
  }
  // What the server said was wrong, on one line, or nothing.
  [[nodiscard]] std::string reason() const;
};

// Keeps its connection open between requests. One thread at a time.
class HttpClient {
 public:
  HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  HttpReply send(const HttpRequest& request);

 private:
  void* curl_;
};

std::string url_escape(std::string_view text);

}  // namespace sayso
