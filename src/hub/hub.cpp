#include "sayso/hub.h"

#include <fcntl.h>

#include <format>
#include <fstream>

#include "base/fail.h"
#include "base/files.h"
#include "base/system.h"
#include "checkpoint/checkpoint.h"
#include "checkpoint/declared_kind.h"
#include "hub/remote.h"

// The cache's layout is the Python client's, so that both share their downloads:
//   models--ORG--NAME/{refs/REVISION, blobs/DIGEST, snapshots/COMMIT/FILE -> blob}
// and .no_exist/COMMIT/FILE for a file that the hub was seen not to have.
namespace sayso {
namespace {
namespace fs = std::filesystem;

constexpr const char* kWeights = "model.safetensors";
constexpr const char* kTemplate = "chat_template.jinja";
constexpr const char* kIndex = "model.safetensors.index.json";
constexpr const char* kSettings[] = {"config.json", "tokenizer.json", "tokenizer_config.json"};

bool stays_inside(const fs::path& path) {
  return !path.empty() && path.is_relative() && std::count(path.begin(), path.end(), "..") == 0;
}

bool is_repository(std::string_view name) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./").contains(c);
  };
  return std::ranges::all_of(name, allowed) && std::ranges::count(name, '/') == 1 &&
         stays_inside(name) && !name.starts_with('.') && !name.ends_with('/') &&
         !name.ends_with(".gguf");
}

bool offline_by_environment() {
  std::string value = environment("HF_HUB_OFFLINE").value_or("");
  std::ranges::transform(value, value.begin(), [](unsigned char c) { return std::toupper(c); });
  return value == "1" || value == "ON" || value == "YES" || value == "TRUE";
}

class CachedModel {
 public:
  CachedModel(std::string repository, std::string gguf, const HubOptions& options)
      : repository_(std::move(repository)), gguf_(std::move(gguf)), options_(options) {
    std::string folder = "models--" + repository_;
    folder.replace(folder.find('/'), 1, "--");
    folder_ = hub_cache() / folder;
  }

  // The model's path, if every file that it needs is in the cache.
  [[nodiscard]] std::optional<fs::path> find() const {
    std::string commit = options_.revision;
    std::ifstream(reference()) >> commit;
    const fs::path snapshot = folder_ / "snapshots" / commit;
    const auto present = [&](const std::string& file) { return fs::exists(snapshot / file); };
    if (!gguf_.empty()) {
      return std::ranges::all_of(gguf_parts(gguf_), present) ? std::optional(snapshot / gguf_)
                                                             : std::nullopt;
    }
    const bool whole =
        std::ranges::all_of(kSettings, present) &&
        (present(kWeights) ||
         (present(kIndex) && std::ranges::all_of(safetensors_shards(snapshot / kIndex), present)));
    return whole ? std::optional(snapshot) : std::nullopt;
  }

  // Another client may have fetched all but the chat template, without which answers would be
  // worse.
  [[nodiscard]] bool may_lack_template(const fs::path& snapshot) const {
    return gguf_.empty() && options_.needs_chat_template && !fs::exists(snapshot / kTemplate) &&
           !fs::exists(known_absent(snapshot.filename())) &&
           find_member(read_model_json(snapshot / "tokenizer_config.json"), "chat_template") ==
               nullptr &&
           read_model_json(snapshot / "config.json").value("model_type", Json()) != "bert";
  }

  fs::path download(const std::string& revision) {
    RemoteModel remote(repository_, revision, options_);
    const fs::path snapshot = folder_ / "snapshots" / remote.commit();
    const auto files = remote.list(fs::path(gguf_).parent_path());
    check_files_beside([&](const std::string& name) {
      return files.contains(fs::path(gguf_).parent_path() / name);
    });
    const auto fetch = [&](const std::string& path) {
      if (!files.contains(path)) fail_for_missing(path, files);
      place(remote, files.at(path), snapshot / path);
    };
    if (!gguf_.empty()) {
      std::ranges::for_each(gguf_parts(gguf_), fetch);
    } else {
      // The weights come last, so that a snapshot that has them has everything.
      std::ranges::for_each(kSettings, fetch);
      check_declared_kind(read_model_json(snapshot / "config.json"));
      if (files.contains(kTemplate)) {
        fetch(kTemplate);
      } else {
        std::error_code read_only;  // then the hub is asked again next time
        fs::create_directories(known_absent(remote.commit()).parent_path(), read_only);
        const std::ofstream mark(known_absent(remote.commit()));
      }
      const bool sharded = files.contains(kIndex) && !files.contains(kWeights);
      fetch(sharded ? kIndex : kWeights);
      if (sharded) std::ranges::for_each(safetensors_shards(snapshot / kIndex), fetch);
    }
    if (revision != remote.commit()) {
      make_folders(reference().parent_path());
      replace_file(reference(), [&](const File& out) { out.write(remote.commit()); });
    }
    return gguf_.empty() ? snapshot : snapshot / gguf_;
  }

 private:
  [[nodiscard]] fs::path reference() const { return folder_ / "refs" / options_.revision; }
  [[nodiscard]] fs::path known_absent(const std::string& commit) const {
    return folder_ / ".no_exist" / commit / kTemplate;
  }

  [[noreturn]] void fail_for_missing(const std::string& path,
                                     const std::map<std::string, RemoteFile>& files) const {
    std::string hint;
    for (const auto& [name, file] : files) {
      if (name.ends_with(".gguf")) hint += std::format("\n  {}:{}", repository_, name);
    }
    fail(ErrorCode::not_found, "{} has no {}{}{}", repository_, path,
         hint.empty() ? "" : "; name one of its GGUF files:", hint);
  }

  void place(RemoteModel& remote, const RemoteFile& file, const fs::path& link) {
    if (fs::exists(link)) return;
    if (!is_hex(file.digest, 40) && !is_hex(file.digest, 64)) {
      fail(ErrorCode::not_found,
           "the hub withholds the checksum of {}; set HF_TOKEN if {} is gated", file.path,
           repository_);
    }
    const fs::path blob = folder_ / "blobs" / file.digest;
    const fs::path lock_path =
        folder_.parent_path() / ".locks" / folder_.filename() / (file.digest + ".lock");
    for (const fs::path& path : {blob, lock_path, link}) make_folders(path.parent_path());
    const File lock(lock_path, O_WRONLY | O_CREAT);
    lock.lock();
    if (!fs::exists(blob)) remote.download(file, blob);
    if (fs::exists(link)) return;  // another process made it while this one waited
    fs::remove(link);
    fs::create_symlink(blob.lexically_relative(link.parent_path()), link);
  }

  std::string repository_;
  std::string gguf_;  // empty for safetensors
  const HubOptions& options_;
  fs::path folder_;
};

}  // namespace

fs::path fetch_model(const std::string& name, const HubOptions& options) {
  try {
    if (fs::exists(name)) return name;
    const std::size_t colon = name.find(':');
    const std::string repository = name.substr(0, colon);
    const std::string gguf = colon == std::string::npos ? "" : name.substr(colon + 1);
    if (!is_repository(repository) || (colon != std::string::npos && !stays_inside(gguf))) {
      fail(ErrorCode::not_found,
           "the model \"{}\" is neither a path that exists nor org/name[:file.gguf]", name);
    }
    if (!stays_inside(options.revision)) {
      fail(ErrorCode::invalid, "\"{}\" is not a revision", options.revision);
    }

    CachedModel model(repository, gguf, options);
    const bool offline = options.offline || offline_by_environment();
    if (const auto path = model.find(); path && (offline || !options.refresh)) {
      if (!model.may_lack_template(*path)) return *path;
      const std::string lack =
          std::format("the cached {} has no chat template; {} names its format, or none", name,
                      spell_options("`chat_format`"));
      if (offline)
        fail(ErrorCode::bad_model, "{}. Downloads are off, so the hub cannot be asked for one",
             lack);
      try {
        return model.download(path->filename());
      } catch (const Error& error) {
        fail(error.code(), "{}. Asking the hub for one failed: {}", lack, error.what());
      }
    }
    if (offline) {
      fail(ErrorCode::not_found,
           "{} is not in the cache, and downloads are off (`offline` or HF_HUB_OFFLINE)", name);
    }
    return model.download(options.revision);
  } catch (const Json::exception& error) {
    fail(ErrorCode::io, "the hub's description of {} is malformed: {}", name, error.what());
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io, "{}", error.what());
  }
}

}  // namespace sayso
