# The same programs with an emulated GPU, under emulated/. These objects come ahead of sayso_gpu, so
# their definitions win.
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS context)
add_library(emulator OBJECT block.cpp gpu.cpp)
target_compile_options(emulator PRIVATE -O3)
target_link_libraries(emulator PUBLIC sayso_backend Boost::context)
target_link_options(emulator INTERFACE LINKER:--allow-multiple-definition)

function(add_emulated name)
  add_executable(emulated_${name})
  target_link_libraries(emulated_${name} PRIVATE emulator ${ARGN})
  set_target_properties(emulated_${name} PROPERTIES OUTPUT_NAME ${name}
                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulated)
endfunction()

add_emulated(cuda_test operation_tests cuda_tests)
add_emulated(probe probe_main)
add_emulated(sayso sayso_commands)
add_test(NAME emulated_cuda COMMAND emulated_cuda_test)
