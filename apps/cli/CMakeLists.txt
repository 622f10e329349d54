# From options to a loaded engine, which the Python package shares.
sayso_layer(setup SOURCES evaluate.cpp media_options.cpp model_options.cpp options.cpp row_files.cpp
            terminal.cpp USES sayso_engine sayso_hub sayso_media)
target_include_directories(sayso_setup PUBLIC ${PROJECT_SOURCE_DIR}/apps)

add_library(sayso_commands OBJECT
  ask.cpp bars.cpp command_line.cpp config_file.cpp eval.cpp eval_table.cpp fit.cpp main.cpp
  manual.cpp pull.cpp request_source.cpp row_source.cpp serve.cpp
  batch/batch.cpp batch/job.cpp batch/output.cpp
  bench/bench.cpp bench/endpoints.cpp bench/modes.cpp bench/workloads.cpp)
target_link_libraries(sayso_commands PUBLIC sayso_server sayso_setup CLI11::CLI11
                                            tomlplusplus::tomlplusplus)
add_executable(sayso)
add_dependencies(sayso sayso-decode)
target_link_libraries(sayso PRIVATE sayso_commands)
