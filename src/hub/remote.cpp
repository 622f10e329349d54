#include "hub/remote.h"

#include <fcntl.h>
#include <openssl/evp.h>

#include <boost/algorithm/hex.hpp>
#include <format>
#include <fstream>

#include "base/fail.h"
#include "base/files.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/system.h"

namespace sayso {
namespace {
namespace fs = std::filesystem;

std::string user_token() {
  std::string token;
  std::ifstream(environment("HF_TOKEN_PATH").value_or(hub_home() / "token")) >> token;
  return environment("HF_TOKEN").value_or(token);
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

}  // namespace

fs::path hub_home() {
  return environment("HF_HOME").value_or(user_cache_folder() / "huggingface");
}

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

RemoteModel::RemoteModel(std::string repository, const std::string& revision)
    : endpoint_(environment("HF_ENDPOINT").value_or("https://huggingface.co")),
      token_(user_token()),
      repository_(std::move(repository)) {
  if (endpoint_.ends_with('/')) endpoint_.pop_back();
  commit_ = parse_json(ask("/revision/" + url_escape(revision))).at("sha");
  if (!is_hex(commit_, 40)) fail(ErrorCode::io, "the hub named no commit for {}", repository_);
}

void RemoteModel::fail_with(const HttpReply& reply) const {
  if (reply.status == 401 || reply.status == 403 || reply.status == 404) {
    fail(ErrorCode::not_found,
         "{} is not a local path, and the hub answered {} for it: check the name and the revision, "
         "and set HF_TOKEN if the model is gated or private",
         repository_, reply.status);
  }
  fail(ErrorCode::io, "cannot download {} from {}: {}", repository_, endpoint_,
       reply.failure.empty() ? std::format("status {}", reply.status) : reply.failure);
}

std::string RemoteModel::ask(const std::string& api_path) {
  HttpReply reply = client_.send({endpoint_ + "/api/models/" + repository_ + api_path, token_});
  if (!reply.ok()) fail_with(reply);
  if (!Json::accept(reply.body)) {
    fail(ErrorCode::io, "{} did not answer as a model hub does", endpoint_);
  }
  return std::move(reply.body);
}

std::map<std::string, RemoteFile> RemoteModel::list(const std::string& folder) {
  std::map<std::string, RemoteFile> files;
  for (const Json& entry : parse_json(ask("/tree/" + commit_ + escape_path(folder)))) {
    if (entry.at("type") != "file") continue;
    const Json* large = find_member(entry, "lfs");
    files[entry.at("path")] = {entry.at("path"), entry.at("size"),
                               (large != nullptr ? *large : entry).at("oid")};
  }
  return files;
}

void RemoteModel::download(const RemoteFile& file, const fs::path& target,
                           const HubOptions& options) {
  const fs::path partial = target.string() + ".incomplete";
  const std::string url =
      std::format("{}/{}/resolve/{}{}", endpoint_, repository_, commit_, escape_path(file.path));
  constexpr int kAttempts = 4;
  for (int attempt = 1;; ++attempt) {
    const File out(partial, O_WRONLY | O_CREAT | O_APPEND);
    Index done = out.size();
    const auto sink = [&](std::string_view data) {
      done += std::ssize(data);
      if (done > file.size) {
        fail(ErrorCode::io, "the hub sent more of {} than it listed", file.path);
      }
      out.write(data);
      if (options.progress) options.progress(file.path, done, file.size);
    };
    if (done < file.size) {
      const HttpReply reply =
          client_.send({.url = url, .bearer_token = token_, .first_byte = done, .sink = sink});
      if (reply.cannot_resume) fs::remove(partial);
      if (!reply.ok() && (attempt == kAttempts || reply.status / 100 == 4)) fail_with(reply);
      if (!reply.ok()) continue;
    }
    if (matches_digest(partial, file)) {
      out.sync();  // once it has its name, nobody checks it again
      return fs::rename(partial, target);
    }
    fs::remove(partial);
    if (attempt > 1) {
      fail(ErrorCode::io, "{} arrived damaged: its checksum is not the hub's", file.path);
    }
  }
}

}  // namespace sayso
