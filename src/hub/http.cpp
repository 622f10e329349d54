#include "hub/http.h"

#include <curl/curl.h>

#include <exception>
#include <memory>

#include "base/fail.h"
#include "base/json.h"
#include "text/unicode.h"

namespace sayso {
namespace {

struct Transfer {
  CURL* curl;
  const HttpRequest& request;
  HttpReply reply = {};
  std::exception_ptr error = {};  // exceptions cannot cross libcurl
};

std::size_t receive(char* data, std::size_t /*unit*/, std::size_t size, void* context) {
  constexpr std::size_t kLargestBody = 64 << 20;
  Transfer& transfer = *static_cast<Transfer*>(context);
  curl_easy_getinfo(transfer.curl, CURLINFO_RESPONSE_CODE, &transfer.reply.status);
  try {
    if (transfer.request.sink && transfer.reply.ok()) {
      transfer.request.sink({data, size});
    } else if (transfer.reply.body.append(data, size).size() > kLargestBody) {
      fail(ErrorCode::io, "the reply from {} is larger than 64 MiB", transfer.request.url);
    }
    return size;
  } catch (...) {
    transfer.error = std::current_exception();
    return 0;
  }
}

int is_stopped(void* context, curl_off_t /*total*/, curl_off_t /*received*/, curl_off_t /*to_send*/,
               curl_off_t /*sent*/) {
  return static_cast<Transfer*>(context)->request.stop.stop_requested() ? 1 : 0;
}

// All headers of this name, joined.
std::string header_of(CURL* curl, const char* name) {
  std::string all;
  curl_header* header = nullptr;
  for (std::size_t i = 0; curl_easy_header(curl, name, i, CURLH_HEADER, -1, &header) == CURLHE_OK;
       ++i)
    all.append(header->value) += ',';
  return all;
}

// Of the hub's RateLimit: "api";r=0;t=55, the seconds until requests are taken again.
Index reset_in(const std::string& limit) {
  const std::size_t at = limit.find("t=");
  return at == std::string::npos ? 0 : std::strtol(&limit[at + 2], nullptr, 10);
}

// Of Link: <URL>; rel="next", <URL>; rel="last"
std::string next_link(std::string_view links) {
  for (take_until(links, '<'); !links.empty();) {
    const std::string_view url = take_until(links, '>');
    if (const std::string_view about = take_until(links, '<');
        about.contains("rel=\"next\"") || about.contains("rel=next"))
      return std::string(url);
  }
  return "";
}

}  // namespace

std::string HttpReply::reason() const {
  Json said = Json::parse(body.substr(0, 1 << 16), nullptr, false);
  if (said.is_discarded())
    said = trimmed(body).starts_with('<') ? "" : trimmed(body);  // not a page
  for (const char* key : {"error", "detail", "message"}) {
    if (said.contains(key)) said = Json(said[key]);
  }
  return replace_all(said.is_string() ? said.get<std::string>() : to_text(said), "\n", " ");
}

HttpClient::HttpClient() : curl_(curl_easy_init()) {
  if (curl_ == nullptr) fail(ErrorCode::io, "libcurl could not start");
}

HttpClient::~HttpClient() {
  curl_easy_cleanup(curl_);
}

HttpReply HttpClient::send(const HttpRequest& request) {
  Transfer transfer{curl_, request};
  char cause[CURL_ERROR_SIZE] = {};
  const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> json_header(
      curl_slist_append(nullptr, "Content-Type: application/json"), curl_slist_free_all);
  curl_easy_reset(curl_);
  curl_easy_setopt(curl_, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl_, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl_, CURLOPT_FOLLOWLOCATION, request.form.empty() ? 1L : 0L);
  curl_easy_setopt(curl_, CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl_, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl_, CURLOPT_USERAGENT, "sayso/" SAYSO_VERSION);
  curl_easy_setopt(curl_, CURLOPT_CONNECTTIMEOUT, 20L);
  curl_easy_setopt(curl_, CURLOPT_LOW_SPEED_LIMIT, 1L);  // give up after five silent minutes
  curl_easy_setopt(curl_, CURLOPT_LOW_SPEED_TIME,
                   std::max(300L, static_cast<long>(request.seconds)));
  curl_easy_setopt(curl_, CURLOPT_TIMEOUT_MS, static_cast<long>(request.seconds * 1000));
  curl_easy_setopt(curl_, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl_, CURLOPT_XFERINFOFUNCTION, is_stopped);
  curl_easy_setopt(curl_, CURLOPT_XFERINFODATA, &transfer);
  curl_easy_setopt(curl_, CURLOPT_RESUME_FROM_LARGE, static_cast<curl_off_t>(request.first_byte));
  curl_easy_setopt(curl_, CURLOPT_ERRORBUFFER, cause);
  curl_easy_setopt(curl_, CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl_, CURLOPT_WRITEDATA, &transfer);
  if (!request.bearer_token.empty()) {
    curl_easy_setopt(curl_, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl_, CURLOPT_XOAUTH2_BEARER, request.bearer_token.c_str());
  }
  if (request.json_body) {
    curl_easy_setopt(curl_, CURLOPT_HTTPHEADER, json_header.get());
    curl_easy_setopt(curl_, CURLOPT_POSTFIELDS, request.json_body->c_str());
  }
  const std::unique_ptr<curl_mime, decltype(&curl_mime_free)> form(curl_mime_init(curl_),
                                                                   curl_mime_free);
  for (const auto& [name, value, filename] : request.form) {
    curl_mimepart* part = curl_mime_addpart(form.get());
    curl_mime_name(part, name.c_str());
    curl_mime_data(part, value.data(), value.size());
    if (!filename.empty()) curl_mime_filename(part, filename.c_str());
  }
  if (!request.form.empty()) curl_easy_setopt(curl_, CURLOPT_MIMEPOST, form.get());

  const CURLcode result = curl_easy_perform(curl_);
  if (transfer.error) std::rethrow_exception(transfer.error);
  HttpReply& reply = transfer.reply;
  curl_easy_getinfo(curl_, CURLINFO_RESPONSE_CODE, &reply.status);
  if (result != CURLE_OK) reply.failure = cause[0] != '\0' ? cause : curl_easy_strerror(result);
  reply.cannot_resume = result == CURLE_RANGE_ERROR && reply.status == 200;
  curl_off_t seconds = 0;
  curl_easy_getinfo(curl_, CURLINFO_RETRY_AFTER, &seconds);
  reply.retry_after =
      seconds == 0 && reply.status == 429 ? reset_in(header_of(curl_, "RateLimit")) : seconds;
  reply.next_page = next_link(header_of(curl_, "Link"));
  return std::move(reply);
}

std::string url_escape(std::string_view text) {
  if (text.empty()) return "";  // for libcurl, a length of zero means "measure it"
  const std::unique_ptr<char, decltype(&curl_free)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped.get();
}

}  // namespace sayso
