# The flags and libraries of a build that runs on Linux.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)  # the layers also go into shared libraries
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)

# Debian 12's libstdc++ lacks what GCC 16's headers call, so each program and library has its own.
# That copy is hidden from the system's, which Poppler, oneDNN and the users' own code go on using.
# libgcc stays shared: an exception needs one unwinder on both sides.
add_link_options(-static-libstdc++ LINKER:--exclude-libs,libstdc++.a)
# std::format calls a bfloat16 conversion that Debian 12's libgcc_s lacks. libgcc.a has it, and no unwinder.
string(APPEND CMAKE_CXX_STANDARD_LIBRARIES " -lgcc")
if(NOT SAYSO_FUZZER)  # whose runtime has to export its operator new
  add_link_options(LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
endif()

find_package(nlohmann_json 3.11 REQUIRED)
find_package(Threads REQUIRED)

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
endif()
