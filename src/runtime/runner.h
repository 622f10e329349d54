#pragma once

#include <filesystem>

#include "models/model.h"
#include "runtime/scheduler.h"
#include "runtime/weights.h"
#include "sayso/options.h"

namespace sayso {

// A model on a back end behind a scheduler: plans in, readings out.
class Runner {
 public:
  // `presets` are the fixed starts of prompts, and `longest_run` is the most rows of a picture.
  Runner(const Checkpoint& checkpoint, const EngineOptions& options,
         std::vector<std::vector<Token>> presets, Index longest_run);

  // Checks the plan against the model's limits and queues it. See Scheduler::submit.
  Task<PlanResult> submit(std::shared_ptr<const Plan> plan, std::stop_token stop = {},
                          bool alone = false);

  void shut_down() { scheduler_->shut_down(); }

  [[nodiscard]] const EngineInfo& info() const { return info_; }
  [[nodiscard]] ModelShape shape() const { return model_->shape(); }
  [[nodiscard]] EngineLoad load() const { return scheduler_->load(); }

 private:
  void load(const Checkpoint& checkpoint, const EngineOptions& options,
            const std::vector<std::vector<Token>>& presets);
  void reserve_slots(const EngineOptions& options, Index preset_tokens);
  void store_presets(const Checkpoint& checkpoint, const Plan& presets);
  void check_tokens(const Plan& plan) const;

  EngineInfo info_;
  Index most_rows_;  // in a pass
  std::unique_ptr<Weights> weights_;
  std::unique_ptr<Backend> backend_;
  std::unique_ptr<Model> model_;
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace sayso
