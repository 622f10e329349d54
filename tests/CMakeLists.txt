add_compile_options(-O1)  # the tests take longer to compile than to run

if(CMAKE_CROSSCOMPILING)
  set(gtest /usr/src/googletest/googletest)  # Debian ships the sources for this
  add_library(gtest STATIC ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc)
  target_include_directories(gtest SYSTEM PUBLIC ${gtest} ${gtest}/include)
  target_compile_options(gtest PRIVATE -O0 -w)
  add_library(GTest::gtest_main ALIAS gtest)
else()
  find_package(GTest REQUIRED)
endif()

add_library(operation_tests OBJECT unit/layers_test.cpp unit/operations_test.cpp)
target_link_libraries(operation_tests PUBLIC sayso_backend GTest::gtest_main)
add_executable(operations_test unit/cpu_test.cpp)
target_link_libraries(operations_test PRIVATE operation_tests)
add_test(NAME operations COMMAND operations_test)

if(EMSCRIPTEN)  # under Node.js; tests/site has the rest
  target_link_options(operations_test PRIVATE -sPROXY_TO_PTHREAD -sEXIT_RUNTIME)
  return()
endif()

if(NOT SAYSO_KERNELS_ONLY)
  add_executable(engine_test unit/bytes_test.cpp unit/engine_test.cpp unit/scheduler_test.cpp
                             unit/thresholds_test.cpp)
  target_link_libraries(engine_test PRIVATE sayso_fit GTest::gtest_main)
  add_test(NAME engine COMMAND engine_test)

  add_library(cuda_tests OBJECT unit/cuda_test.cpp)
  target_link_libraries(cuda_tests PUBLIC sayso_cuda)
  add_executable(cuda_test)
  target_link_libraries(cuda_test PRIVATE cuda_tests operation_tests)
  add_test(NAME cuda COMMAND cuda_test)  # which skips all without a GPU

  add_library(probe_main OBJECT probe.cpp)
  target_link_libraries(probe_main PUBLIC sayso_wire)
  add_executable(probe)
  target_link_libraries(probe PRIVATE probe_main)
  add_subdirectory(emulator)

  # A test builds this against the installed library. Here it is only listed for the linter.
  add_library(example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/triage.cpp)
  target_link_libraries(example PRIVATE sayso_base)
endif()

# Every build compiles the fuzz targets, so that they keep up. Only libFuzzer's links them.
if(SAYSO_FUZZER)
  add_executable(fuzz fuzz/fuzz.cpp)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
elseif(NOT SAYSO_KERNELS_ONLY)
  add_library(fuzz OBJECT fuzz/fuzz.cpp)
endif()
if(TARGET fuzz)
  target_link_libraries(fuzz PRIVATE sayso_fit)
endif()
