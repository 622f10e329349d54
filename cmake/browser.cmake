# The flags and libraries of a build with Emscripten; see tools/build-site.
if(EMSCRIPTEN_VERSION VERSION_LESS 4)
  message(FATAL_ERROR "Emscripten ${EMSCRIPTEN_VERSION} is too old; see docs/browser.md")
endif()

# The engine needs 64-bit sizes. MEMORY64=2 would lower them to 32-bit WebAssembly, but Binaryen 121
# cannot do that to vector loads. In libc++ 19, jthread is experimental.
set(flags -sMEMORY64=1 -pthread -msimd128 -fwasm-exceptions -fexperimental-library)
add_compile_options(${flags})
add_link_options(${flags} -sALLOW_MEMORY_GROWTH -sMAXIMUM_MEMORY=4GB -sSTACK_SIZE=2MB
  -sAUTO_NATIVE_LIBRARIES=0  # or graphics and sound libraries are compiled, for nothing
  -Wno-pthreads-mem-growth   # it slows only JavaScript's access to the memory
  -Wno-version-check)        # conda-forge lacks the very Binaryen that its Emscripten names

# Every library is header-only, so the host's copies serve. Links to them keep the host's C library
# off the include path.
set(headers ${PROJECT_BINARY_DIR}/host-headers)
file(MAKE_DIRECTORY ${headers})
foreach(name boost eigen3 hwy nlohmann xxhash.h)
  find_path(SAYSO_HOST_${name} ${name} PATHS /usr/local/include /usr/include
            NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH REQUIRED)
  file(CREATE_LINK ${SAYSO_HOST_${name}}/${name} ${headers}/${name} SYMBOLIC)
endforeach()
include_directories(SYSTEM ${headers} ${headers}/eigen3)
foreach(library Boost::headers Eigen3::Eigen nlohmann_json::nlohmann_json Threads::Threads)
  add_library(${library} INTERFACE IMPORTED)
endforeach()
