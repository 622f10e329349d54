add_library(sayso_commands OBJECT
  batch/batch.cpp batch/job.cpp batch/output.cpp bench/bench.cpp bench/endpoints.cpp bench/modes.cpp
  bench/workloads.cpp command_line.cpp commands/ask.cpp commands/eval.cpp commands/fit.cpp
  commands/pull.cpp commands/serve.cpp config_file.cpp input/request_source.cpp input/row_source.cpp
  main.cpp manual.cpp output/bars.cpp output/eval_table.cpp)
sayso_show_headers(sayso_commands)
target_link_libraries(sayso_commands PUBLIC sayso_frontend sayso_server CLI11::CLI11
                                            tomlplusplus::tomlplusplus)
add_executable(sayso)
add_dependencies(sayso sayso-decode)
target_link_libraries(sayso PRIVATE sayso_commands)
