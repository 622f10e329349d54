cmake_minimum_required(VERSION 3.25)
project(sayso VERSION 0.1.0 LANGUAGES CXX)

option(SAYSO_WERROR "Treat compiler warnings as errors" OFF)
option(SAYSO_TESTS "Build the tests" OFF)
option(SAYSO_PYTHON "Build the Python module" OFF)
option(SAYSO_KERNELS_ONLY "Build only the back end and its tests, as when cross-compiling" OFF)
option(SAYSO_FUZZER "Link the fuzz targets with libFuzzer" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Without contraction, a loop's vector body and its tail round alike.
add_compile_options(-Wall -Wextra -Wpedantic $<$<BOOL:${SAYSO_WERROR}>:-Werror> -ffp-contract=off
                    -fno-math-errno)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # false alarms from std::string in C++20: GCC bug 105329
endif()
add_compile_definitions(SAYSO_VERSION="${PROJECT_VERSION}")

if(EMSCRIPTEN)
  include(cmake/browser.cmake)
else()
  include(cmake/native.cmake)
endif()

# One library per layer. A layer can link only to those that it names, which lie below it.
# NATIVE and BROWSER sources are for that build alone.
function(sayso_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;NATIVE;BROWSER;USES")
  if(EMSCRIPTEN)
    list(APPEND layer_SOURCES ${layer_BROWSER})
  else()
    list(APPEND layer_SOURCES ${layer_NATIVE})
  endif()
  add_library(sayso_${name} STATIC ${layer_SOURCES})
  target_include_directories(sayso_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                                  ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sayso_${name} PUBLIC ${layer_USES})
  if(layer_BROWSER AND NOT EMSCRIPTEN)  # never built: it tells clang-tidy how to read these sources
    add_library(sayso_${name}_browser OBJECT EXCLUDE_FROM_ALL ${layer_BROWSER})
    target_link_libraries(sayso_${name}_browser PRIVATE sayso_${name})
  endif()
endfunction()

add_subdirectory(src/base)
add_subdirectory(src/checkpoint)
add_subdirectory(src/backend)

if(NOT SAYSO_KERNELS_ONLY)
  add_subdirectory(src/text)
  add_subdirectory(src/models)
  add_subdirectory(src/decision)
  add_subdirectory(src/rows)
  add_subdirectory(src/learn)
  add_subdirectory(src/engine)
  add_subdirectory(apps/wasm)
endif()

if(NOT SAYSO_KERNELS_ONLY AND NOT EMSCRIPTEN)
  add_subdirectory(src/media)
  add_subdirectory(src/hub)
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
