#include <numeric>

#include "backend/cpu/columns.h"
#include "backend/cpu/linear.h"
#include "backend/input_factors.h"
#include "base/parallel.h"

namespace sayso::cpu {
namespace {

// A packed panel is this header and then the weights.
struct PanelHeader {
  float scales[kPanel];
  std::int32_t totals[kPanel];
};

class Int8Linear final : public CpuLinear {
 public:
  Int8Linear(const LinearSpec& spec, Workspace& workspace, WeightCache& cache)
      : columns_(spec), workspace_(workspace) {
    workspace.shared.reserve(workspace.max_rows *
                                 (1 + ceil_div(columns_.width(), kLargestChunk) * kRowPitch / 4) +
                             kWidthStep);
    workspace.per_thread.reserve(std::max(3 * columns_.width(), workspace.max_rows * kPanel));
    const std::string& name = spec.parts.front().weights.name;
    factors_ = reinterpret_cast<const float*>(
        cache.get(name + " factors", columns_.width() * Index{sizeof(float)}, [&](std::byte* out) {
          choose_input_factors(
              spec, columns_.panels() * kPanel,
              [&](Index column, float* weights) {
                columns_.decode(workspace.kernels(), column, weights);
              },
              std::span(reinterpret_cast<float*>(out), columns_.width()));
        }));
    packed_ =
        cache.get(name, columns_.panels() * panel_bytes(), [&](std::byte* out) { pack(out); });
  }

  void apply(const Matrix& in, Index rows, Matrix& out, bool add) const override {
    const Kernels& kernels = workspace_.kernels();
    const Index width = columns_.width();
    float* scales = workspace_.shared.part();  // [rows], then the quantised rows
    auto* rounded = reinterpret_cast<std::int8_t*>(scales + round_up(workspace_.max_rows, 16));
    const Index pitch = kernels.takes_whole_rows ? width : kRowPitch;
    const Index chunk_stride = kernels.takes_whole_rows ? chunk_of(width) : rows * kRowPitch;
    const bool clamps = columns_.spec().input_bounds.clamps();
    for_each_item(workspace_.threads, rows, [&](Index row, int thread) {
      float* scratch = workspace_.per_thread.part(thread);
      if (clamps) columns_.prepare(workspace_, in.row(row), scratch + width);
      scales[row] = kernels.round_row(clamps ? scratch + width : in.row(row), factors_, width,
                                      scratch, rounded + row * pitch, chunk_stride);
      const Norm& norm = columns_.spec().norm;  // its gains are folded into the weights
      if (!norm.gains.empty() && !clamps) {
        scales[row] *= kernels.inverse_rms(in.row(row), in.width, norm.epsilon);
      }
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
          kernels.multiply_panel({.rows = rounded + first * pitch,
                                  .chunk_stride = chunk_stride,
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
  [[nodiscard]] Index column_bytes() const {
    return columns_.width() / kWidthStep * workspace_.kernels().column_bytes;
  }
  [[nodiscard]] Index panel_bytes() const {
    return Index{sizeof(PanelHeader)} + kPanel * column_bytes();
  }
  [[nodiscard]] const PanelHeader& header(Index panel) const {
    return *reinterpret_cast<const PanelHeader*>(packed_ + panel * panel_bytes());
  }

  // Rows are split when the panels alone would not give each thread a few tasks, and when they are
  // too many to stay in the second-level cache from one panel to the next.
  [[nodiscard]] Index row_bands(Index rows) const {
    constexpr Index kFewestRows = 24;  // below this, reading the weights is the cost
    constexpr Index kManyRows = 240;
    constexpr Index kFewestRatherThanIdle = 6;
    const Index wanted = ceil_div(Index{4} * workspace_.threads, columns_.panels());
    const Index one_each = workspace_.threads / columns_.panels();
    return std::max({Index{1}, std::min(wanted, rows / kFewestRows),
                     std::min(one_each, rows / kFewestRatherThanIdle), rows / kManyRows});
  }

  void pack(std::byte* out) const {
    const Index width = columns_.width();
    std::vector<float> factors(width);
    for (Index i = 0; i < width; ++i) factors[i] = columns_.spec().folded_gain(i) / factors_[i];

    for_each_item(workspace_.threads, columns_.panels(), [&](Index panel, int thread) {
      float* decoded = workspace_.per_thread.part(thread);
      auto* rounded = reinterpret_cast<std::int8_t*>(decoded + 2 * width);
      auto* header = reinterpret_cast<PanelHeader*>(out + panel * panel_bytes());
      auto* weights = reinterpret_cast<std::int8_t*>(header + 1);
      for (Index c = 0; c < kPanel; ++c) {
        columns_.decode(workspace_.kernels(), panel * kPanel + c, decoded);
        header->scales[c] = workspace_.kernels().round_column(
            decoded, factors.data(), width, decoded + width, rounded, chunk_of(width));
        header->totals[c] = std::accumulate(rounded, rounded + width, 0);
        workspace_.kernels().place_column(rounded, width, c, weights);
      }
    });
  }

  Columns columns_;
  const Workspace& workspace_;
  const float* factors_ = nullptr;  // by input channel; see choose_input_factors
  const std::byte* packed_ = nullptr;
};

}  // namespace

std::unique_ptr<CpuLinear> make_int8_linear(const LinearSpec& spec, Workspace& workspace,
                                            WeightCache& cache) {
  return std::make_unique<Int8Linear>(spec, workspace, cache);
}

}  // namespace sayso::cpu
