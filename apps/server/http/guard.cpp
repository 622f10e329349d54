#include "server/http/guard.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "text/unicode.h"

namespace sayso::server {
namespace {

// Digests have one length, so comparing them does not reveal the key's.
bool same_secret(std::string_view a, std::string_view b) {
  const auto digest = [](std::string_view text) {
    std::array<unsigned char, SHA256_DIGEST_LENGTH> out{};
    SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), out.data());
    return out;
  };
  return CRYPTO_memcmp(digest(a).data(), digest(b).data(), SHA256_DIGEST_LENGTH) == 0;
}

std::string without_port(std::string_view host) {
  if (host.starts_with('[')) return std::string(host.substr(1, host.find(']') - 1));
  return ascii_lowered(host.substr(0, host.find(':')));
}

bool is_address(const std::string& name) {
  in6_addr address{};
  return inet_pton(AF_INET, name.c_str(), &address) == 1 ||
         inet_pton(AF_INET6, name.c_str(), &address) == 1;
}

}  // namespace

Guard::Guard(const Options& options, bool on_loopback)
    : options_(options),
      any_host_(!on_loopback && !options.api_key.empty() && options.allowed_hosts.empty()) {
  if (!on_loopback && options.api_key.empty() && !options.allow_no_key) {
    fail(ErrorCode::invalid,
         "--host {} is open to other machines: set --api-key, or say --allow-no-key", options.host);
  }
}

bool Guard::allows_origin(std::string_view origin) const {
  return std::ranges::any_of(options_.cors_origins, [&](const std::string& allowed) {
    return allowed == "*" || ascii_lowered(allowed) == origin ||
           ascii_lowered(allowed) == std::string(origin) + "/";
  });
}

void Guard::check_site(const HttpRequest& request) const {
  // Against DNS rebinding: another site can point its name at this machine, but not an IP literal.
  const std::string_view host = request.header("host");
  const std::string name = without_port(host);
  const bool known = any_host_ || host.empty() || name == "localhost" || is_address(name) ||
                     name == ascii_lowered(options_.host) ||
                     std::ranges::count(options_.allowed_hosts, name, without_port) > 0;
  if (!known) {
    throw HttpError(403,
                    std::format("this server is not known as \"{:.100}\"; see --allow-host", name));
  }

  const std::string_view origin = request.header("origin");
  const bool own =
      origin == std::format("http://{}", host) || origin == std::format("https://{}", host);
  if (!origin.empty() && !own && !allows_origin(origin)) {
    throw HttpError(
        403,
        std::format("pages from \"{:.100}\" may not use this server; see --cors-origin", origin));
  }
}

void Guard::check_key(const HttpRequest& request) const {
  if (options_.api_key.empty()) return;
  constexpr std::string_view kScheme = "bearer ";
  const std::string_view given = request.header("authorization");
  if (ascii_lowered(given.substr(0, kScheme.size())) != kScheme) {
    throw HttpError(401, "this server needs an API key, as Authorization: Bearer KEY");
  }
  if (!same_secret(given.substr(kScheme.size()), options_.api_key)) {
    throw HttpError(401, "the API key is wrong");
  }
}

void Guard::add_cors_headers(const HttpRequest& request, HttpResponse& response) const {
  if (options_.cors_origins.empty()) return;
  response.headers.emplace_back("Vary", "Origin");
  const std::string_view origin = request.header("origin");
  if (origin.empty() || !allows_origin(origin)) return;
  response.headers.emplace_back("Access-Control-Allow-Origin", origin);
  response.headers.emplace_back("Access-Control-Expose-Headers",
                                "x-request-id, x-typesafe-request-id, retry-after");
  if (request.method != "OPTIONS") return;
  response.headers.emplace_back("Access-Control-Allow-Methods", "GET, POST");
  response.headers.emplace_back("Access-Control-Allow-Headers",
                                request.header("access-control-request-headers"));
  response.headers.emplace_back("Access-Control-Max-Age", "600");
}

}  // namespace sayso::server
