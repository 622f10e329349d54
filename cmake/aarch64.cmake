# Cross-compiles with Debian's g++-aarch64-linux-gnu. With SAYSO_KERNELS_ONLY every library is
# header-only, so the host's copies serve.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
