sayso_layer(backend
  SOURCES delta_walk.cpp input_factors.cpp key_pages.cpp rows_in_play.cpp specs.cpp weight_cache.cpp
          cpu/attention.cpp cpu/columns.cpp cpu/cpu_backend.cpp cpu/experts.cpp cpu/f32_linear.cpp
          cpu/head.cpp cpu/int8_linear.cpp cpu/isa.cpp cpu/nearby.cpp cpu/recurrence.cpp
          cpu/rowwise.cpp
  USES sayso_checkpoint)

# Compiles the kernels for one instruction set. Only these objects get its flags; isa.cpp picks
# among them at run time. They are always optimised, so that no helper from a header is left out of
# line, where the linker could hand it to code for a lesser processor.
function(sayso_kernels isa)
  add_library(sayso_kernels_${isa} OBJECT cpu/kernels/kernels.cpp)
  sayso_show_headers(sayso_kernels_${isa})
  target_link_libraries(sayso_kernels_${isa} PRIVATE sayso_checkpoint)
  target_compile_definitions(sayso_kernels_${isa} PRIVATE
    SAYSO_ISA=${isa} HWY_COMPILE_ONLY_STATIC HWY_DISABLE_PCLMUL_AES
    HWY_IS_DEBUG_BUILD=0)  # its assertions would need Highway's library, not just its headers
  target_compile_options(sayso_kernels_${isa} PRIVATE -O3 -fopenmp-simd ${ARGN})
  target_sources(sayso_backend PRIVATE $<TARGET_OBJECTS:sayso_kernels_${isa}>)
endfunction()

if(EMSCRIPTEN)
  sayso_kernels(wasm)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  sayso_kernels(avx512_vnni -march=x86-64-v4 -mavx512vnni -mprefer-vector-width=512)
  sayso_kernels(avx_vnni -march=x86-64-v3 -mavxvnni)
  sayso_kernels(avx2 -march=x86-64-v3)
  sayso_kernels(sse4 -march=x86-64-v2)
  find_library(DNNL_LIBRARY dnnl REQUIRED)  # its CMake package would also ask for OpenCL's headers
  target_sources(sayso_backend PRIVATE cpu/onednn.cpp)
  target_link_libraries(sayso_backend PRIVATE ${DNNL_LIBRARY} gomp)
else()
  sayso_kernels(neon_dot -march=armv8.2-a+dotprod+crypto)  # Highway compiles its NEON for crypto
  sayso_kernels(neon -march=armv8-a+crypto)
endif()
