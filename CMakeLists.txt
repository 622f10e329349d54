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
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # the layers also go into shared libraries
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Without contraction, a loop's vector body and its tail round alike.
add_compile_options(-Wall -Wextra -Wpedantic $<$<BOOL:${SAYSO_WERROR}>:-Werror> -ffp-contract=off
                    -fno-math-errno -fno-semantic-interposition)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)  # false alarms from std::string in C++20: GCC bug 105329
endif()
add_compile_definitions(SAYSO_VERSION="${PROJECT_VERSION}")

if(CMAKE_CROSSCOMPILING)  # fmt's compiled library is the host's
  add_library(fmt::fmt INTERFACE IMPORTED)
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
else()
  find_package(fmt REQUIRED)
endif()
find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)

# One library per layer. A layer can link only to those that it names, which lie below it.
function(sayso_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;USES")
  add_library(sayso_${name} STATIC ${layer_SOURCES})
  target_include_directories(sayso_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                                  ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sayso_${name} PUBLIC ${layer_USES})
endfunction()

add_subdirectory(src/base)
add_subdirectory(src/checkpoint)
add_subdirectory(src/backend)

if(NOT SAYSO_KERNELS_ONLY)
  find_package(Boost 1.81 REQUIRED CONFIG)
  find_package(CLI11 REQUIRED)
  find_package(CURL REQUIRED)
  find_package(Eigen3 3.4 REQUIRED)
  find_package(OpenSSL REQUIRED)
  find_package(PkgConfig REQUIRED)
  find_package(tomlplusplus REQUIRED)
  pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8>=10.40)
  pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

  add_subdirectory(src/text)
  add_subdirectory(src/models)
  add_subdirectory(src/decision)
  add_subdirectory(src/rows)
  add_subdirectory(src/learn)
  add_subdirectory(src/engine)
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
