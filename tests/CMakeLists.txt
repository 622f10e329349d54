if(CMAKE_CROSSCOMPILING)
  set(gtest /usr/src/googletest/googletest)  # Debian ships the sources for this
  add_library(gtest STATIC ${gtest}/src/gtest-all.cc ${gtest}/src/gtest_main.cc)
  target_include_directories(gtest SYSTEM PUBLIC ${gtest} ${gtest}/include)
  target_compile_options(gtest PRIVATE -O0 -w)
  add_library(GTest::gtest_main ALIAS gtest)
else()
  find_package(GTest REQUIRED)
endif()

add_executable(operations_test unit/operations_test.cpp)
target_link_libraries(operations_test PRIVATE sayso_backend GTest::gtest_main)
add_test(NAME operations COMMAND operations_test)

if(NOT SAYSO_KERNELS_ONLY)
  add_executable(engine_test unit/engine_test.cpp unit/scheduler_test.cpp)
  target_link_libraries(engine_test PRIVATE sayso_engine GTest::gtest_main)
  add_test(NAME engine COMMAND engine_test)

  add_executable(probe probe.cpp)
  target_link_libraries(probe PRIVATE sayso_engine)
endif()
