set(get_toolchain "tools/install-toolchain gets GCC 16 and CMake 4.4 from conda-forge; see docs/installing.md.")
if(CMAKE_VERSION VERSION_LESS 4.4)
  message(FATAL_ERROR "Sayso needs CMake 4.4, and this is ${CMAKE_VERSION}. ${get_toolchain}")
endif()
cmake_minimum_required(VERSION 4.4)
project(sayso VERSION 0.1.0 LANGUAGES CXX)

# Cross builds are only for tests and the browser, and bring their own standard library.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <cstddef>
  static_assert(_GLIBCXX_RELEASE >= 16);
  int main() {}" SAYSO_HAS_GCC_16)
if(NOT SAYSO_HAS_GCC_16 AND NOT CMAKE_CROSSCOMPILING)
  message(FATAL_ERROR "Sayso needs GCC 16 and its standard library, and the compiler here is "
          "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. ${get_toolchain}")
endif()

option(SAYSO_WERROR "Treat compiler warnings as errors" OFF)
option(SAYSO_TESTS "Build the tests" OFF)
option(SAYSO_PYTHON "Build the Python module" OFF)
option(SAYSO_KERNELS_ONLY "Build only the back end and its tests, as when cross-compiling" OFF)
option(SAYSO_CUDA "Build the GPU's kernels, if nvcc is there" ON)
option(SAYSO_FUZZER "Link the fuzz targets with libFuzzer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
# Each file would compile all of std::format and the JSON library again, for ten seconds. So a target is
# compiled as one, and the names in a layer's unnamed namespaces must differ.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile each target's sources together")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Without contraction, a loop's vector body and its tail round alike.
set(flags -Wall -Wextra -Wpedantic $<$<BOOL:${SAYSO_WERROR}>:-Werror> -ffp-contract=off
          -fno-math-errno)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${flags}>")
add_compile_definitions(SAYSO_VERSION="${PROJECT_VERSION}")

if(EMSCRIPTEN)
  include(cmake/browser.cmake)
else()
  include(cmake/native.cmake)
endif()
if(SAYSO_CUDA AND NOT CMAKE_CROSSCOMPILING)
  include(cmake/cuda.cmake)
endif()

# The layers, from the bottom up.
include(cmake/layers.cmake)
add_subdirectory(src/base)
add_subdirectory(src/checkpoint)
add_subdirectory(src/backend)

if(NOT SAYSO_KERNELS_ONLY)
  foreach(layer backend/cuda text models request runtime scorers engine wire)
    add_subdirectory(src/${layer})
  endforeach()
  add_subdirectory(apps/wasm)
endif()

if(NOT SAYSO_KERNELS_ONLY AND NOT EMSCRIPTEN)
  foreach(layer media hub store rows fit frontend)
    add_subdirectory(src/${layer})
  endforeach()
  add_subdirectory(apps/decode)
  add_subdirectory(apps/server)
  add_subdirectory(apps/cli)
  set(SAYSO_PROGRAMS sayso sayso-decode-document sayso-decode-picture sayso-decode-recording)
  add_subdirectory(packaging)
  if(SAYSO_PYTHON)
    add_subdirectory(python)
  endif()
endif()

if(SAYSO_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
