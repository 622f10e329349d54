sayso_layer(learn
  SOURCES misses.cpp probes.cpp profile.cpp routing.cpp
  NATIVE contest.cpp evaluation.cpp feature_table.cpp fit.cpp labelled_rows.cpp metrics.cpp
         profile_file.cpp regression.cpp report.cpp selection.cpp splits.cpp statistics.cpp thresholds.cpp
  USES sayso_rows)
target_link_libraries(sayso_learn PRIVATE Eigen3::Eigen)
