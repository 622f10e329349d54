add_executable(sayso
  ask.cpp bars.cpp command_line.cpp config_file.cpp main.cpp model_options.cpp options.cpp pull.cpp
  request_source.cpp terminal.cpp
  bench/bench.cpp bench/endpoints.cpp bench/modes.cpp bench/workloads.cpp)
target_include_directories(sayso PRIVATE ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(sayso PRIVATE sayso_engine sayso_hub sayso_learn CLI11::CLI11
                                    tomlplusplus::tomlplusplus)
