#pragma once

#include <filesystem>
#include <map>

#include "hub/http.h"
#include "sayso/hub.h"

namespace sayso {

struct RemoteFile {
  std::string path;
  Index size = 0;
  std::string digest;  // SHA-256 of a large file, or git's SHA-1 of a small one
};

// One revision of a model on the hub, as HF_ENDPOINT and the user's token give access to it.
class RemoteModel {
 public:
  RemoteModel(std::string repository, const std::string& revision, const HubOptions& options);

  [[nodiscard]] const std::string& commit() const { return commit_; }

  // The files directly in a folder, by path.
  std::map<std::string, RemoteFile> list(const std::string& folder);

  // Continues from `target`.incomplete, and renames that once its checksum is right.
  void download(const RemoteFile& file, const std::filesystem::path& target);

 private:
  HttpReply ask(const std::string& url);
  // Returns when a failed request is worth sending again, and otherwise throws.
  void prepare_retry(const HttpReply& reply, int& failures);
  void notify(const std::string& message) const;
  [[noreturn]] void fail_with(const HttpReply& reply) const;

  const HubOptions& options_;
  HttpClient client_;
  std::string endpoint_;
  std::string token_;
  bool token_refused_ = false;
  std::string repository_;
  std::string commit_;
};

std::filesystem::path hub_cache();

bool is_hex(std::string_view text, std::size_t digits);

}  // namespace sayso
