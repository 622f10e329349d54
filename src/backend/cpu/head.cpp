#include "backend/cpu/head.h"

#include <cmath>
#include <map>

#include "base/parallel.h"

namespace sayso::cpu {
namespace {

// The log-sum-exp is taken in fixed chunks of the vocabulary, so threading cannot change its bits.
constexpr Index kChunk = kWidthStep;
constexpr Index kDecoded = 8;  // tokens at a time: they stay in the cache
constexpr float kAbsent = -1e30F;

void read_candidates(const Workspace& workspace, const Tensor& weights, float cap,
                     const float* normed, float* scratch, const Pass::Read& read) {
  const Index width = round_up(weights.width, kWidthStep);
  for (std::size_t i = 0; i < read.candidates.size(); ++i) {
    decode_padded(workspace.kernels(), weights, read.candidates[i], scratch);
    workspace.kernels().multiply_f32(normed, 0, 1, scratch, 1, width, &read.logits[i], 0);
    if (cap == 0) continue;
    std::fill_n(scratch, kChunk, read.logits[i]);  // the vector kernel, to match the full logits
    workspace.kernels().soft_cap(scratch, cap);
    read.logits[i] = scratch[0];
  }
}

// `normed` is [read, width], followed by room for [read, chunk] partial sums.
void read_vocabulary(const Workspace& workspace, const Tensor& weights, float cap, float* normed,
                     std::span<const Pass::Read* const> reads) {
  const Index width = round_up(weights.width, kWidthStep);
  const Index count = std::ssize(reads);
  const Index chunks = ceil_div(weights.rows, kChunk);
  float* partial = normed + count * width;
  for_each_item(workspace.threads, chunks, [&](Index chunk, int thread) {
    float* decoded = workspace.per_thread.part(thread);  // [kDecoded, width]
    float* logits = decoded + kDecoded * width;          // [read, kChunk]
    const Index first = chunk * kChunk;
    const Index tokens = std::min(kChunk, weights.rows - first);
    for (Index done = 0; done < tokens; done += kDecoded) {
      const Index step = std::min(kDecoded, tokens - done);
      for (Index i = 0; i < step; ++i) {
        decode_padded(workspace.kernels(), weights, first + done + i, decoded + i * width);
      }
      workspace.kernels().multiply_f32(normed, width, count, decoded, step, width, logits + done,
                                       kChunk);
    }
    for (Index r = 0; r < count; ++r) {
      float* own = logits + r * kChunk;
      if (cap != 0) workspace.kernels().soft_cap(own, cap);
      std::fill(own + tokens, own + kChunk, kAbsent);
      partial[r * chunks + chunk] = workspace.kernels().log_sum_exp(own);
      if (!reads[r]->every_logit.empty()) std::copy_n(own, tokens, &reads[r]->every_logit[first]);
    }
  });
  for_each_item(workspace.threads, count, [&](Index r, int /*thread*/) {
    const std::span parts(partial + r * chunks, chunks);
    const float top = *std::max_element(parts.begin(), parts.end());
    double sum = 0;
    for (const float part : parts) sum += std::exp(part - top);
    *reads[r]->log_total = top + static_cast<float>(std::log(sum));
  });
}

}  // namespace

void reserve_for_head(Workspace& workspace, const Tensor& weights) {
  const Index width = round_up(weights.width, kWidthStep);
  workspace.shared.reserve(workspace.max_rows * (width + ceil_div(weights.rows, kChunk)));
  workspace.per_thread.reserve(kDecoded * width + workspace.max_rows * kChunk);
}

void read_head(const Workspace& workspace, const Norm& norm, const Tensor& weights, float cap,
               const Matrix& in) {
  const std::span<const Pass::Read> reads = workspace.pass().reads;
  const Index width = round_up(weights.width, kWidthStep);
  const auto normalise = [&](const Pass::Read& read, float* out) {
    workspace.normalise(norm, in.row(workspace.place_of(read.row)), weights.width, out);
  };
  for_each_item(workspace.threads, std::ssize(reads), [&](Index index, int thread) {
    float* normed = workspace.per_thread.part(thread);
    normalise(reads[index], normed);
    read_candidates(workspace, weights, cap, normed, normed + width, reads[index]);
  });

  // Each row is multiplied by the whole output head once, however many reads it has.
  std::vector<const Pass::Read*> wide;
  std::map<Index, const Pass::Read*> by_row;
  for (const Pass::Read& read : reads) {
    if (read.log_total == nullptr) continue;
    const Pass::Read*& first = by_row[read.row];
    if (first == nullptr || first->every_logit.size() < read.every_logit.size()) first = &read;
  }
  if (by_row.empty()) return;
  for (const auto& [row, read] : by_row) {
    normalise(*read, workspace.shared.part() + std::ssize(wide) * width);
    wide.push_back(read);
  }
  read_vocabulary(workspace, weights, cap, workspace.shared.part(), wide);
  for (const Pass::Read& read : reads) {
    if (read.log_total == nullptr || by_row[read.row] == &read) continue;
    *read.log_total = *by_row[read.row]->log_total;
    std::copy_n(by_row[read.row]->every_logit.begin(), read.every_logit.size(),
                read.every_logit.begin());
  }
}

}  // namespace sayso::cpu
