# The host's side is plain C++, and is always built. Only gpu/ needs the CUDA toolkit.
sayso_layer(cuda
  SOURCES attention.cpp cuda_backend.cpp experts.cpp linear.cpp memory.cpp recurrence.cpp
          residence.cpp self_check.cpp slots.cpp table.cpp
  USES sayso_backend sayso_gpu)

if(NOT SAYSO_HAS_CUDA)
  sayso_layer(gpu SOURCES gpu/none.cpp USES sayso_backend)
  return()
endif()

# The static runtime opens the driver itself, so the program also starts where there is none.
sayso_layer(gpu SOURCES gpu/cublas.cpp gpu/launch.cu gpu/runtime.cpp USES sayso_backend)
target_link_libraries(sayso_gpu PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
# Without contraction, a value rounds alike wherever in a tile it lies.
target_compile_options(sayso_gpu PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false
  --expt-relaxed-constexpr $<$<BOOL:${SAYSO_WERROR}>:--Werror=all-warnings>>)

add_library(sayso_gpu_none OBJECT EXCLUDE_FROM_ALL gpu/none.cpp)  # only for the linter
target_link_libraries(sayso_gpu_none PRIVATE sayso_backend)
