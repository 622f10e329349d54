// The operation tests on a GPU, real or emulated, and what only that back end does.
#include "backend/cuda/cuda_backend.h"
#include "backend/cuda/memory.h"
#include "backend/cuda/self_check.h"
#include "operations.h"
#include "sayso/error.h"

namespace sayso::test {
namespace {

Target gpu() {
  Target target{"gpu", {}, 4e-3};  // halves have 11 bits, where the CPU's values have 13
  if (!cuda::has_gpu()) return target;
  target.make_backend = [](int threads, WeightCache* cache) {
    return cuda::make_backend({threads, Target::kMostRows}, cache);
  };
  return target;
}

using Cuda = Operations;
INSTANTIATE_TEST_SUITE_P(, Operations, testing::Values(gpu()), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(, Cuda, testing::Values(gpu()), testing::PrintToStringParamName());

std::unique_ptr<Backend> reference() {
  return cpu::make_f32_backend({cpu::select_isa("auto"), 1, Target::kMostRows});
}

TEST_P(Cuda, PassesItsSelfCheckOnAnyDraw) {
  EXPECT_EQ(cuda::self_check(*make_backend(false), false, *reference()), "");
  for (unsigned seed = 1; seed <= 10; ++seed) {
    WeightCache own;  // since every draw has the same names for its weights
    EXPECT_EQ(cuda::self_check(*GetParam().make_backend(2, &own), true, *reference(), seed), "")
        << seed;
  }
}

TEST_P(Cuda, ASelfCheckNoticesTheLesserPrecision) {
  EXPECT_NE(cuda::self_check(*make_backend(true), false, *reference()), "");
}

// cuBLASLt has other kernels for large shapes than for those of the other tests.
TEST_P(Cuda, ALargeProductIsExact) {
  constexpr Index kRows = 192;
  constexpr Index kOutputs = 1536;
  constexpr Index kWidth = 8960;
  std::vector<std::int8_t> values((kRows + kOutputs) * kWidth);
  for (std::int8_t& value : values) value = static_cast<std::int8_t>(tensors.below(255) - 127);
  std::vector<std::int32_t> sums(kRows * kOutputs);
  const auto gpu = cuda::open_gpu();
  const cuda::Memory memory(*gpu, 0);
  cuda::Buffer in;
  cuda::Buffer out;
  const std::int8_t* rows = memory.upload(values, in);
  gpu->multiply({rows, kRows, rows + kRows * kWidth, kOutputs, kWidth,
                 memory.at_least<std::int32_t>(std::ssize(sums), out)});
  gpu->download(out.data(), std::as_writable_bytes(std::span(sums)));
  for (Index at = 0; at < std::ssize(sums); at += 101) {
    const std::int8_t* row = &values[at / kOutputs * kWidth];
    const std::int8_t* weights = &values[(kRows + at % kOutputs) * kWidth];
    ASSERT_EQ(sums[at], std::inner_product(row, row + kWidth, weights, 0)) << at;
  }
}

TEST_P(Cuda, StreamedWeightsGiveTheSameBitsInAnyOrder) {
  constexpr Index kWidth = 128;
  const Tensor input = tensors.matrix(6, kWidth);
  std::vector<LinearSpec> specs(16);
  for (LinearSpec& spec : specs) spec.parts = {{tensors.matrix(kWidth, kWidth, 0.05F), {}, {}}};
  WeightCache cache;
  const auto run = [&](Index budget, Index& on_host) {
    const auto backend = cuda::make_backend({1, 2, budget}, &cache);
    std::vector<std::unique_ptr<Linear>> linears;
    for (const LinearSpec& spec : specs) linears.push_back(backend->make_linear(spec));
    std::mt19937 random(1);
    const Floats got = map_rows(*backend, chain_of(6), input, kWidth, 2, [&](Rows& in, Rows& out) {
      for (const auto& linear : linears) backend->project_onto(*linear, in, in);
      for (int i = 0; i < 8; ++i) backend->project_onto(*linears[random() % 16], in, in);
      backend->project(*linears.back(), in, out);
    });
    on_host = backend->upload_weights();
    return got;
  };
  Index on_host = 0;
  const Floats resident = run(0, on_host);
  EXPECT_EQ(on_host, 0);
  for (const Index budget : {50'000, 180'000, 300'000}) {
    EXPECT_EQ(run(budget, on_host), resident);
    EXPECT_GT(on_host, 16 * kWidth * kWidth - budget);
  }
  EXPECT_THROW(run(20'000, on_host), Error);
}

// Small passes make a late branch replay many times what its scratch holds.
TEST_P(Cuda, SlotsMoveBetweenBackEndsAndReplayInParts) {
  RecurrenceSpec rule{1,
                      2,
                      2,
                      8,
                      8,
                      true,
                      tensors.matrix(48, 3),
                      {-0.1F, -0.3F},
                      {0, 1},
                      {tensors.values(8), 1e-6F}};
  const AttentionSpec attention{2, 2, 8, {}, {}, tensors.values(4)};
  const Tree tree = chain_of(20);
  const std::vector<float> inputs = tensors.values(Index{20} * 52);
  const auto run = [&](Backend& backend, Index first, const Backend* earlier) {
    const auto recurrence = backend.make_recurrence(rule);
    const auto layer = backend.make_attention(attention);
    const auto in = backend.make_rows(52);
    const auto recalled = backend.make_rows(16);
    const auto attended = backend.make_rows(16);
    backend.reserve_slots(20);
    for (Slot slot = 0; slot < first; ++slot) backend.import_slot(slot, earlier->export_slot(slot));
    const Pass pass{{tree.rows.begin() + first, tree.rows.end()}, {}, tree.parents};
    backend.begin(pass);
    backend.import_rows(std::span(inputs).subspan(first * 52), *in);
    backend.write_cache(*recurrence, *in);
    backend.recur(*recurrence, *recalled);
    backend.write_cache(*layer, *in);
    backend.attend(*layer, *in, *attended);
    backend.multiply(*attended, *recalled);
    std::vector<float> out(pass.rows.size() * 16);
    backend.export_rows(*recalled, out);
    return std::vector(out.end() - 32, out.end());
  };
  const auto cpu = reference();
  const std::vector<float> expected = run(*cpu, 0, nullptr);
  const auto gpu = cuda::make_backend({1, 3}, nullptr);
  EXPECT_LT(relative_error(run(*gpu, 18, cpu.get()), {expected.begin(), expected.end()}),
            kF32Error);
  EXPECT_EQ(gpu->export_slot(7), cpu->export_slot(7));
}

}  // namespace
}  // namespace sayso::test
