#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// HTTP as the routes see it, free of the network library's types.
namespace sayso {

struct HttpRequest {
  std::string method;
  std::string path;                            // without the query
  std::map<std::string, std::string> headers;  // lower-case names; repeats are joined by commas
  std::string body;
  std::string id;

  [[nodiscard]] std::string_view header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

struct HttpResponse {
  int status = 200;
  std::string body = {};
  std::string content_type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers = {};
};

// Sends part of an event stream at once. The response that the route then returns is the last part.
using Stream = std::function<void(std::string)>;

// A refusal that is about HTTP and not about the engine.
class HttpError : public std::runtime_error {
 public:
  HttpError(int its_status, const std::string& message)
      : std::runtime_error(message), status(its_status) {}

  int status;
};

inline constexpr int kOverloaded = 529;

}  // namespace sayso
