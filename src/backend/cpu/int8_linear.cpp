#include <cstring>
#include <numeric>
#include <random>

#include "backend/cpu/columns.h"
#include "backend/cpu/linear.h"
#include "base/parallel.h"

namespace sayso::cpu {
namespace {

// Random signs keep a constant row from piling up in one channel of the rotation. The standard
// fixes this generator's output, so they are the same everywhere.
std::vector<float> rotation_signs(Index width) {
  std::mt19937 random(0x5A150);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::vector<float> signs(width);
  for (float& sign : signs) sign = (random() & 1) != 0 ? 1.0F : -1.0F;
  return signs;
}

// A packed panel is this header and then the weights.
struct PanelHeader {
  float scales[kPanel];
  std::int32_t totals[kPanel];
};

class Int8Linear final : public CpuLinear {
 public:
  Int8Linear(const LinearSpec& spec, Workspace& workspace, WeightCache& cache)
      : columns_(spec), workspace_(workspace), signs_(rotation_signs(columns_.width())) {
    workspace.shared.reserve(workspace.max_rows * (1 + columns_.width() / 4) + kWidthStep);
    workspace.per_thread.reserve(std::max(3 * columns_.width(), workspace.max_rows * kPanel));
    packed_ = cache.get(spec.parts.front().weights.name, columns_.panels() * panel_bytes(),
                        [&](std::byte* out) { pack(out); });
  }

  void apply(const Matrix& in, Index rows, Matrix& out, bool add) const override {
    const Kernels& kernels = workspace_.kernels();
    const Index width = columns_.width();
    float* scales = workspace_.shared.part();  // [rows], then the rounded rows as [rows, width]
    auto* rounded = reinterpret_cast<std::int8_t*>(scales + round_up(workspace_.max_rows, 16));
    for_each_item(workspace_.threads, rows, [&](Index row, int thread) {
      scales[row] = kernels.round_row(in.row(row), signs_.data(), width, kernels.row_offset,
                                      workspace_.per_thread.part(thread), rounded + row * width);
      const Norm& norm = columns_.norm();  // its gains are in the weights
      if (!norm.gains.empty())
        scales[row] *= kernels.inverse_rms(in.row(row), in.width, norm.epsilon);
    });

    const Index panels = columns_.panels();
    const Index bands = row_bands(rows);
    for_each_item_ahead(
        workspace_.threads, bands * panels, [&](Index task, Index next, int thread) {
          const Index first = rows * (task / panels) / bands;
          const Index end = rows * (task / panels + 1) / bands;
          const PanelHeader& panel = header(task % panels);
          Finish finish = columns_.finish(task % panels, out, first, add);
          finish.row_scales = scales + first;
          finish.column_scales = panel.scales;
          finish.column_totals = panel.totals;
          kernels.multiply_panel({.rows = rounded + first * width,
                                  .row_count = end - first,
                                  .width = width,
                                  .panel = weights_after(panel),
                                  .next_panel = weights_after(header(next % panels)),
                                  .sums = workspace_.per_thread.part<std::int32_t>(thread),
                                  .finish = finish});
        });
  }

 private:
  static const std::int8_t* weights_after(const PanelHeader& header) {
    return reinterpret_cast<const std::int8_t*>(&header + 1);
  }
  [[nodiscard]] Index panel_bytes() const {
    return Index{sizeof(PanelHeader)} + kPanel * columns_.width();
  }
  [[nodiscard]] const PanelHeader& header(Index panel) const {
    return *reinterpret_cast<const PanelHeader*>(packed_ + panel * panel_bytes());
  }

  // Rows are split only when the panels alone would not give each thread a few tasks.
  [[nodiscard]] Index row_bands(Index rows) const {
    constexpr Index kFewestRows = 24;  // below this, reading the weights is the cost
    const Index wanted = ceil_div(Index{4} * workspace_.threads, columns_.panels());
    return std::max<Index>(1, std::min(wanted, rows / kFewestRows));
  }

  void pack(std::byte* out) const {
    const Index width = columns_.width();
    const std::vector<float>& gains = columns_.norm().gains;
    std::vector<float> factors = signs_;
    std::transform(gains.begin(), gains.end(), factors.begin(), factors.begin(), std::multiplies());

    for_each_item(workspace_.threads, columns_.panels(), [&](Index panel, int thread) {
      float* decoded = workspace_.per_thread.part(thread);
      auto* rounded = reinterpret_cast<std::int8_t*>(decoded + 2 * width);
      auto* header = reinterpret_cast<PanelHeader*>(out + panel * panel_bytes());
      auto* weights = reinterpret_cast<std::int8_t*>(header + 1);
      for (Index c = 0; c < kPanel; ++c) {
        columns_.decode(panel * kPanel + c, decoded);
        header->scales[c] = workspace_.kernels().round_row(decoded, factors.data(), width, 0,
                                                           decoded + width, rounded);
        header->totals[c] = std::accumulate(rounded, rounded + width, 0);
        for (Index i = 0; i < width; i += 4)
          std::memcpy(weights + i * kPanel + c * 4, rounded + i, 4);
      }
    });
  }

  Columns columns_;
  const Workspace& workspace_;
  std::vector<float> signs_;
  const std::byte* packed_ = nullptr;
};

}  // namespace

std::unique_ptr<CpuLinear> make_int8_linear(const LinearSpec& spec, Workspace& workspace,
                                            WeightCache& cache) {
  return std::make_unique<Int8Linear>(spec, workspace, cache);
}

}  // namespace sayso::cpu
