#include "backend/cpu/onednn.h"

#include <dnnl.hpp>
#include <map>

// oneDNN runs on OpenMP, which Sayso does not otherwise use.
extern "C" void omp_set_num_threads(int threads);

namespace sayso::cpu {
namespace {
using dnnl::memory;

// oneDNN generates code for each GEMM shape.
class Product {
 public:
  Product(const dnnl::engine& engine, Index rows, Index width) {
    using Type = memory::data_type;
    using Layout = memory::format_tag;
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    const memory::desc in({rows, width}, Type::u8, Layout::ab);
    const memory::desc weights({width, kPanel}, Type::s8, Layout::BA16a64b4a);
    const memory::desc sums({rows, kPanel}, Type::s32, Layout::ab);
#if DNNL_VERSION_MAJOR >= 3
    const dnnl::matmul::primitive_desc plan(engine, in, weights, sums, attributes);
#else
    const dnnl::matmul::primitive_desc plan({in, weights, sums}, attributes, engine);
#endif
    matmul_ = dnnl::matmul(plan);
    arguments_ = {{DNNL_ARG_SRC, memory(in, engine, nullptr)},
                  {DNNL_ARG_WEIGHTS, memory(weights, engine, nullptr)},
                  {DNNL_ARG_DST, memory(sums, engine, nullptr)},
                  {DNNL_ARG_SCRATCHPAD, memory(plan.scratchpad_desc(), engine)}};
  }

  void run(const dnnl::stream& stream, const std::int8_t* rows, const std::int8_t* panel,
           std::int32_t* sums) {
    arguments_[DNNL_ARG_SRC].set_data_handle(const_cast<std::int8_t*>(rows));
    arguments_[DNNL_ARG_WEIGHTS].set_data_handle(const_cast<std::int8_t*>(panel));
    arguments_[DNNL_ARG_DST].set_data_handle(sums);
    matmul_.execute(stream, arguments_);
  }

 private:
  dnnl::matmul matmul_;
  std::unordered_map<int, memory> arguments_;
};

void multiply_panel(const PanelProduct& product) {
  static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
  thread_local const dnnl::stream stream(engine);
  thread_local std::map<std::pair<Index, Index>, Product> products;
  omp_set_num_threads(1);  // for the calling thread only

  // Whole tiles of 16 rows and then the rest, so that few shapes ever need code.
  const Index tiled = product.row_count / 16 * 16;
  for (const auto& [first, rows] :
       {std::pair{Index{0}, tiled}, {tiled, product.row_count - tiled}}) {
    if (rows == 0) continue;
    products.try_emplace({rows, product.width}, engine, rows, product.width)
        .first->second.run(stream, product.rows + first * product.width, product.panel,
                           product.sums + first * kPanel);
  }
  avx512_vnni::kKernels.finish_int8(product.sums, product.row_count, product.finish);
}

}  // namespace

const Kernels& onednn_kernels() {
  static const Kernels kernels = [] {
    Kernels replaced = avx512_vnni::kKernels;
    replaced.multiply_panel = multiply_panel;
    replaced.takes_whole_rows = true;
    return replaced;
  }();
  return kernels;
}

}  // namespace sayso::cpu
