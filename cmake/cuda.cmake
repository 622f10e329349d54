# Sets SAYSO_HAS_CUDA if the GPU's kernels are to be built, which is wherever nvcc is.
find_program(SAYSO_NVCC NAMES ${CMAKE_CUDA_COMPILER} $ENV{CUDACXX} nvcc HINTS $ENV{CUDA_PATH}/bin NO_CACHE)
if(NOT SAYSO_NVCC)
  message(STATUS "No nvcc, so this build will run on the CPU only")
  return()
endif()

# nvcc 13 stops at GCC 15 and C++20, so its one file gets a host compiler of its own.
function(nvcc_accepts accepted compiler)
  execute_process(COMMAND ${SAYSO_NVCC} -ccbin ${compiler} -std=c++20 -x cu -E /dev/null
                  OUTPUT_QUIET ERROR_QUIET RESULT_VARIABLE failed)
  if(failed)
    set(${accepted} FALSE PARENT_SCOPE)
  endif()
endfunction()
find_program(CMAKE_CUDA_HOST_COMPILER VALIDATOR nvcc_accepts
             NAMES $ENV{CUDAHOSTCXX} g++ g++-15 g++-14 g++-13 g++-12)
if(NOT CMAKE_CUDA_HOST_COMPILER)
  message(FATAL_ERROR "${SAYSO_NVCC} compiles C++20 with none of the compilers here. It must be of "
          "CUDA 12 or later, and needs an older GCC beside GCC 16 (apt install g++-12). "
          "-DSAYSO_CUDA=OFF builds for the CPU only.")
endif()

set(CMAKE_CUDA_COMPILER ${SAYSO_NVCC})
# Machine code for Turing, Ampere with Ada, and Hopper. The driver compiles the last for later ones.
set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "The GPUs to build for")
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # sayso_gpu names it, so that no other target gets it
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)
set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")  # or the host compiler's libstdc++ would be linked
set(SAYSO_HAS_CUDA ON)
