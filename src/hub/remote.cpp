#include "hub/remote.h"

#include <fcntl.h>
#include <openssl/evp.h>

#include <boost/algorithm/hex.hpp>
#include <condition_variable>
#include <format>
#include <fstream>
#include <set>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/system.h"
#include "checkpoint/declared_kind.h"
#include "checkpoint/formats.h"
#include "text/unicode.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;

// A file of settings or a Dockerfile leaves a ~ as it is, and the Python client expands it.
fs::path path_in(const std::string& variable, const fs::path& fallback) {
  std::string path = environment(variable).value_or(fallback);
  if (const auto home = environment("HOME"); home && (path == "~" || path.starts_with("~/")))
    path.replace(0, 1, *home);
  return path;
}

fs::path hub_home() {
  return path_in("HF_HOME", user_cache_folder() / "huggingface");
}

std::string user_token() {
  std::string token;
  std::ifstream(path_in("HF_TOKEN_PATH", hub_home() / "token")) >> token;
  return std::string(trimmed(environment("HF_TOKEN").value_or(token)));
}

std::string escape_path(const fs::path& path) {
  std::string escaped;
  for (const fs::path& part : path) escaped += "/" + url_escape(part.string());
  return escaped;
}

bool matches_digest(const fs::path& path, const RemoteFile& file) {
  const bool git_blob = file.digest.size() == 40;
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash(EVP_MD_CTX_new(),
                                                                     EVP_MD_CTX_free);
  EVP_DigestInit(hash.get(), git_blob ? EVP_sha1() : EVP_sha256());
  const std::string header = std::format("blob {}", file.size);
  if (git_blob) EVP_DigestUpdate(hash.get(), header.c_str(), header.size() + 1);
  const Mapping contents = Mapping::of_file(path);
  EVP_DigestUpdate(hash.get(), contents.data(), contents.size());
  unsigned char digest[EVP_MAX_MD_SIZE];
  unsigned size = 0;
  EVP_DigestFinal(hash.get(), digest, &size);
  return boost::algorithm::hex_lower(std::string(digest, digest + size)) == file.digest;
}

// Looks at a GGUF's header as soon as it has arrived, so that gigabytes are not fetched in vain.
class HeaderWatch {
 public:
  HeaderWatch(const RemoteFile& file, fs::path partial)
      : file_(file), partial_(std::move(partial)), done_(!file.path.ends_with(".gguf")) {}

  void see(Index bytes) {
    if (done_ || bytes < std::min(next_, file_.size)) return;
    next_ = 2 * bytes;
    try {
      const Mapping start = Mapping::of_file(partial_);
      done_ = check_gguf_start(Bytes(start.data(), start.size()));
    } catch (const UnsupportedModel& error) {
      fs::remove(partial_);
      fail(error.code(), "{}: {}", file_.path, error.what());
    }
  }

 private:
  const RemoteFile& file_;
  fs::path partial_;
  bool done_;
  Index next_ = 0;
};

}  // namespace

fs::path hub_cache() {
  return path_in("HF_HUB_CACHE", hub_home() / "hub");
}

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

RemoteModel::RemoteModel(std::string repository, const std::string& revision,
                         const HubOptions& options)
    : options_(options),
      endpoint_(environment("HF_ENDPOINT").value_or("https://huggingface.co")),
      token_(user_token()),
      repository_(std::move(repository)) {
  if (endpoint_.ends_with('/')) endpoint_.pop_back();
  commit_ = parse_json(ask(std::format("{}/api/models/{}/revision/{}", endpoint_, repository_,
                                       url_escape(revision)))
                           .body)
                .at("sha");
  if (!is_hex(commit_, 40)) fail(ErrorCode::io, "the hub named no commit for {}", repository_);
}

void RemoteModel::fail_with(const HttpReply& reply) const {
  if (reply.status == 401 || reply.status == 403 || reply.status == 404) {
    fail(ErrorCode::not_found,
         "{} is not a local path, and the hub answered {} for it: check the name and the revision, "
         "and {} if the model is gated or private",
         repository_, reply.status,
         token_refused_ ? "renew the token, which it refused," : "set HF_TOKEN");
  }
  fail(ErrorCode::io, "cannot download {} from {}: {}", repository_, endpoint_,
       reply.failure.empty() ? std::format("status {}", reply.status) : reply.failure);
}

void RemoteModel::notify(const std::string& message) const {
  if (options_.notify) options_.notify(message);
}

void RemoteModel::prepare_retry(const HttpReply& reply, int& failures) {
  constexpr int kMostRetries = 5;
  constexpr Index kLongestWait = 330;  // seconds; the hub limits rates over five minutes
  if (reply.status == 401 && !token_.empty()) {
    token_.clear();
    token_refused_ = true;
    return notify("the hub refused the token, which may have expired; going on without it");
  }
  // A hub that was never reached is not waited for, so that a machine without a network is told at
  // once.
  const bool broke_off = !reply.failure.empty() && !commit_.empty() && reply.status / 100 != 4;
  if (!(reply.is_transient() || broke_off) || failures == kMostRetries) fail_with(reply);
  if (reply.retry_after > kLongestWait)
    fail(ErrorCode::io, "the hub answered {}, and asks to be tried again in {} seconds",
         reply.status, reply.retry_after);
  const std::chrono::duration<double> wait(
      reply.retry_after > 0 ? static_cast<double>(reply.retry_after) : 0.5 * (1 << failures));
  ++failures;
  notify(std::format(
      "{}; trying again in {:g} s",
      reply.failure.empty() ? std::format("the hub answered {}", reply.status) : reply.failure,
      wait.count()));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, options_.stop, wait, [] { return false; });
  if (options_.stop.stop_requested()) throw cancellation();
}

HttpReply RemoteModel::ask(const std::string& url) {
  for (int failures = 0;;) {
    HttpReply reply = client_.send({url, url.starts_with(endpoint_ + "/") ? token_ : ""});
    if (!reply.ok()) {
      prepare_retry(reply, failures);
    } else if (Json::accept(reply.body)) {
      return reply;
    } else {
      fail(ErrorCode::io, "{} did not answer as a model hub does", endpoint_);
    }
  }
}

std::map<std::string, RemoteFile> RemoteModel::list(const std::string& folder) {
  std::map<std::string, RemoteFile> files;
  std::set<std::string> pages;
  std::string url = std::format("{}/api/models/{}/tree/{}{}", endpoint_, repository_, commit_,
                                escape_path(folder));
  while (!url.empty() && pages.insert(url).second) {
    const HttpReply page = ask(url);
    for (const Json& entry : parse_json(page.body)) {
      if (entry.at("type") != "file") continue;
      const Json* large = find_member(entry, "lfs");
      files[entry.at("path")] = {entry.at("path"), entry.at("size"),
                                 (large != nullptr ? *large : entry).at("oid")};
    }
    url = page.next_page;
  }
  return files;
}

void RemoteModel::download(const RemoteFile& file, const fs::path& target) {
  const fs::path partial = target.string() + ".incomplete";
  const std::string url =
      std::format("{}/{}/resolve/{}{}", endpoint_, repository_, commit_, escape_path(file.path));
  HeaderWatch header(file, partial);
  Index furthest = 0;
  int failures = 0;  // since the download last made progress
  for (bool damaged_before = false;;) {
    const File out(partial, O_WRONLY | O_CREAT | O_APPEND);
    Index done = out.size();
    const auto sink = [&](std::string_view data) {
      done += std::ssize(data);
      if (done > file.size) {
        fail(ErrorCode::io, "the hub sent more of {} than it listed", file.path);
      }
      out.write(data);
      header.see(done);
      if (options_.progress) options_.progress(file.path, done, file.size);
    };
    if (done < file.size) {
      const HttpReply reply =
          client_.send({.url = url, .bearer_token = token_, .first_byte = done, .sink = sink});
      if (reply.cannot_resume) {
        fs::remove(partial);
        continue;
      }
      if (done > std::exchange(furthest, std::max(furthest, done))) {
        failures = 0;
        if (!reply.ok() && reply.status / 100 == 2) continue;  // a cut-off transfer resumes at once
      }
      if (!reply.ok()) {
        prepare_retry(reply, failures);
        continue;
      }
    }
    if (matches_digest(partial, file)) {
      out.sync();  // nothing verifies the file again after the rename
      return fs::rename(partial, target);
    }
    fs::remove(partial);
    if (std::exchange(damaged_before, true)) {
      fail(ErrorCode::io, "{} arrived damaged: its checksum is not the hub's", file.path);
    }
  }
}

}  // namespace sayso
