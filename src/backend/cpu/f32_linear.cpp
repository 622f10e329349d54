#include "backend/cpu/columns.h"
#include "backend/cpu/linear.h"
#include "base/parallel.h"

namespace sayso::cpu {
namespace {

class F32Linear final : public CpuLinear {
 public:
  F32Linear(const LinearSpec& spec, Workspace& workspace) : columns_(spec), workspace_(workspace) {
    workspace.shared.reserve(workspace.max_rows * columns_.width());
    workspace.per_thread.reserve(kDecoded * columns_.width() + workspace.max_rows * kPanel);
  }

  void apply(const Matrix& in, Index rows, Matrix& out, bool add) const override {
    const Kernels& kernels = workspace_.kernels();
    const Index width = columns_.width();
    float* normed = workspace_.shared.part();  // [rows, width]
    for_each_item(workspace_.threads, rows, [&](Index row, int /*thread*/) {
      columns_.prepare(workspace_, in.row(row), normed + row * width);
    });
    for_each_item(workspace_.threads, columns_.panels(), [&](Index panel, int thread) {
      float* weights = workspace_.per_thread.part(thread);  // [kDecoded, width]
      float* sums = weights + kDecoded * width;             // [rows, kPanel]
      for (Index first = 0; first < kPanel; first += kDecoded) {
        for (Index c = 0; c < kDecoded; ++c) {
          columns_.decode(kernels, panel * kPanel + first + c, weights + c * width);
        }
        kernels.multiply_f32(normed, width, rows, weights, kDecoded, width, sums + first, kPanel);
      }
      kernels.finish_f32(sums, rows, columns_.finish(panel, out, 0, add));
    });
  }

 private:
  static constexpr Index kDecoded = 16;  // columns at a time: they stay in the second-level cache

  Columns columns_;
  const Workspace& workspace_;
};

}  // namespace

std::unique_ptr<CpuLinear> make_f32_linear(const LinearSpec& spec, Workspace& workspace) {
  return std::make_unique<F32Linear>(spec, workspace);
}

}  // namespace sayso::cpu
