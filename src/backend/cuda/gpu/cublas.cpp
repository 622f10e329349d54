#include "backend/cuda/gpu/cublas.h"

#include <dlfcn.h>

#include "base/fail.h"

// The library has hundreds of megabytes. It is opened only once a GPU has been found, so that other
// machines neither need it nor wait for it.
#define SAYSO_CUBLAS(name)                                                         \
  [] {                                                                             \
    static const auto function = reinterpret_cast<decltype(&(name))>(find(#name)); \
    return function;                                                               \
  }()

namespace sayso::cuda {
namespace {

void* find(const char* name) {
  static const std::string file = std::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR);
  void* library = dlopen(file.c_str(), RTLD_LAZY);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) fail(ErrorCode::unavailable, "cuBLASLt cannot be loaded: {}", dlerror());
  return function;
}

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(ErrorCode::failed, "cuBLASLt failed: {}", SAYSO_CUBLAS(cublasLtGetStatusString)(status));
}

template <class Object, class... Parameters, class... Arguments>
std::shared_ptr<Object> create(cublasStatus_t (*make)(Object**, Parameters...),
                               cublasStatus_t (*destroy)(Object*), Arguments... arguments) {
  Object* object = nullptr;
  check(make(&object, arguments...));
  return {object, destroy};
}

}  // namespace

// cuBLASLt is column-major, so it sees our matrices transposed: sums' = weights * rows'. That is
// also the only layout in which its tensor cores take plain int8 matrices.
Cublas::Cublas(std::shared_ptr<std::byte> workspace)
    : workspace_(std::move(workspace)),
      handle_(create(SAYSO_CUBLAS(cublasLtCreate), SAYSO_CUBLAS(cublasLtDestroy))),
      operation_(create(SAYSO_CUBLAS(cublasLtMatmulDescCreate),
                        SAYSO_CUBLAS(cublasLtMatmulDescDestroy), CUBLAS_COMPUTE_32I, CUDA_R_32I)),
      preference_(create(SAYSO_CUBLAS(cublasLtMatmulPreferenceCreate),
                         SAYSO_CUBLAS(cublasLtMatmulPreferenceDestroy))) {
  const std::int32_t transposed = CUBLAS_OP_T;
  check(SAYSO_CUBLAS(cublasLtMatmulDescSetAttribute)(operation_.get(), CUBLASLT_MATMUL_DESC_TRANSA,
                                                     &transposed, sizeof transposed));
  const std::uint64_t bytes = kWorkspaceBytes;
  check(SAYSO_CUBLAS(cublasLtMatmulPreferenceSetAttribute)(
      preference_.get(), CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes, sizeof bytes));
}

Cublas::Plan Cublas::plan(const Int8Product& p) const {
  const auto layout = [](cudaDataType type, Index height, Index columns) {
    return create(SAYSO_CUBLAS(cublasLtMatrixLayoutCreate),
                  SAYSO_CUBLAS(cublasLtMatrixLayoutDestroy), type, height, columns, height);
  };
  Plan plan{layout(CUDA_R_8I, p.width, p.outputs), layout(CUDA_R_8I, p.width, p.row_count),
            layout(CUDA_R_32I, p.outputs, p.row_count)};
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  check(SAYSO_CUBLAS(cublasLtMatmulAlgoGetHeuristic)(
      handle_.get(), operation_.get(), plan.weights.get(), plan.rows.get(), plan.sums.get(),
      plan.sums.get(), preference_.get(), 1, &best, &found));
  if (found == 0) {
    fail(ErrorCode::failed, "cuBLASLt has no int8 product of {} x {} x {} for this GPU",
         p.row_count, p.outputs, p.width);
  }
  plan.algorithm = best.algo;
  return plan;
}

void Cublas::multiply(const Int8Product& p, cudaStream_t stream) {
  const std::array shape = {p.row_count, p.outputs, p.width};
  if (!plans_.contains(shape)) plans_.emplace(shape, plan(p));
  const auto& [weights, rows, sums, algorithm] = plans_.at(shape);
  const std::int32_t one = 1;
  const std::int32_t zero = 0;
  check(SAYSO_CUBLAS(cublasLtMatmul)(handle_.get(), operation_.get(), &one, p.weights,
                                     weights.get(), p.rows, rows.get(), &zero, p.sums, sums.get(),
                                     p.sums, sums.get(), &algorithm, workspace_.get(),
                                     kWorkspaceBytes, stream));
}

}  // namespace sayso::cuda
