#include "backend/cuda/gpu/cublas.h"
#include "backend/cuda/gpu/launch.h"
#include "base/fail.h"

namespace sayso::cuda {
namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) fail(ErrorCode::failed, "CUDA failed: {}", cudaGetErrorString(error));
}

std::shared_ptr<std::byte> allocate_in(Gpu::Memory memory, Index bytes) {
  const bool on_host = memory == Gpu::Memory::host;
  void* start = nullptr;
  const cudaError_t error = on_host ? cudaMallocHost(&start, bytes) : cudaMalloc(&start, bytes);
  if (error == cudaErrorMemoryAllocation) {
    fail(ErrorCode::failed,
         "the {} has no room for another {} MiB; lower `memory` or `slice`, or use `device` cpu",
         on_host ? "host" : "GPU", ceil_div(bytes, 1 << 20));
  }
  check(error);
  return {static_cast<std::byte*>(start), [on_host](void* address) {
            cudaDeviceSynchronize();
            on_host ? cudaFreeHost(address) : cudaFree(address);
          }};
}

std::string usable_name() {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, 0));
  if (gpu.major * 10 + gpu.minor < 75) {
    fail(ErrorCode::unavailable, "the {} has compute capability {}.{}, and Sayso needs 7.5",
         gpu.name, gpu.major, gpu.minor);
  }
  return gpu.name;
}

class Stream {
 public:
  Stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream, cudaStreamDestroy);
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    mark_.reset(event, cudaEventDestroy);
  }

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }

  void follow(const Stream& other) const {  // waits for the work queued there so far
    check(cudaEventRecord(other.mark_.get(), other.get()));
    check(cudaStreamWaitEvent(get(), other.mark_.get()));
  }

 private:
  std::shared_ptr<CUstream_st> stream_;
  std::shared_ptr<CUevent_st> mark_;
};

class RealGpu final : public Gpu {
 public:
  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] Index free_bytes() const override {
    constexpr Index kForKernels = 128 << 20;  // the driver loads each when it first runs
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return static_cast<Index>(free) - kForKernels;
  }

  std::shared_ptr<std::byte> allocate(Index bytes, Memory memory) override {
    return allocate_in(memory, bytes);
  }

  // CUDA may read pageable memory after the call returns, and callers free theirs at once. So the
  // bytes go by way of a pinned buffer, which is reused once the stream has drained.
  void upload(Bytes from, void* to) override {
    for (auto* next = static_cast<std::byte*>(to); !from.empty();) {
      if (staged_ == kStagingBytes) {
        check(cudaStreamSynchronize(work_.get()));
        staged_ = 0;
      }
      const Index size = std::min(std::ssize(from), kStagingBytes - staged_);
      std::ranges::copy(from.first(size), staging_.get() + staged_);
      check(cudaMemcpyAsync(next, staging_.get() + staged_, size, cudaMemcpyDefault, work_.get()));
      staged_ += size;
      next += size;
      from = from.subspan(size);
    }
  }
  void download(const void* from, std::span<std::byte> to) override {
    check(cudaMemcpyAsync(to.data(), from, to.size(), cudaMemcpyDefault, work_.get()));
    check(cudaStreamSynchronize(work_.get()));
  }
  void launch(const Kernel& kernel, Grid grid) override {
    check(launch_kernel(kernel, grid, work_.get()));
  }
  void multiply(const Int8Product& product) override { cublas_.multiply(product, work_.get()); }

  void copy_ahead(Bytes from, void* to) override {
    copies_.follow(work_);
    check(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyDefault, copies_.get()));
  }
  void await_copies() override { work_.follow(copies_); }

 private:
  static constexpr Index kStagingBytes = 8 << 20;

  std::string name_ = usable_name();
  Stream work_;
  Stream copies_;
  Cublas cublas_{allocate_in(Memory::device, Cublas::kWorkspaceBytes)};
  std::shared_ptr<std::byte> staging_ = allocate_in(Memory::host, kStagingBytes);
  Index staged_ = 0;
};

}  // namespace

// A driver that is too old counts as a GPU, so that open_gpu gets to say so.
bool has_gpu() {
  int driver = 0;
  int count = 0;
  return cudaDriverGetVersion(&driver) == cudaSuccess && driver > 0 &&
         cudaGetDeviceCount(&count) != cudaErrorNoDevice;
}

std::unique_ptr<Gpu> open_gpu() {
  if (!has_gpu())
    fail(ErrorCode::unavailable, "this machine has no NVIDIA GPU, or no driver for it");
  return std::make_unique<RealGpu>();
}

}  // namespace sayso::cuda
