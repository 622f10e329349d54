#pragma once

#include "backend/backend.h"
#include "backend/weight_cache.h"
#include "checkpoint/checkpoint.h"
#include "sayso/options.h"

namespace sayso {

// Resolves the options for this checkpoint on this machine. The model's own sizes are left out.
EngineInfo describe_run(const Checkpoint& checkpoint, const EngineOptions& options);

// A checkpoint's weights in the form that the precision calls for. It must outlive its back ends.
class Weights {
 public:
  Weights(const Checkpoint& checkpoint, const EngineOptions& options);

  [[nodiscard]] std::unique_ptr<Backend> make_backend(int threads, Index max_rows);
  [[nodiscard]] WeightCache& cache() { return cache_; }

  // For a model that reads the checkpoint while it runs.
  void keep_mapped(const Checkpoint& checkpoint) { files_ = checkpoint.files; }
  [[nodiscard]] Index mapped_bytes() const;

  // Keeps what the back ends have packed for the next start. Returns whether it wrote a file.
  bool save();
  // See Backend::upload_weights. All back ends made so far must still be there.
  void upload_weights();

 private:
  EngineInfo run_;
  Index device_memory_;
  std::vector<Backend*> backends_;  // until their weights are uploaded
  std::function<void(std::string_view)> notify_;
  std::vector<StoredFile> files_;  // of the checkpoint, if they are read while running
  WeightCache cache_;
};

}  // namespace sayso
