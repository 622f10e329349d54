sayso_layer(fit
  SOURCES evaluation/evaluate.cpp evaluation/evaluation.cpp evaluation/metrics.cpp
          evaluation/report.cpp evaluation/statistics.cpp fit.cpp labelled_rows.cpp
          training/contest.cpp training/feature_table.cpp training/regression.cpp
          training/selection.cpp training/splits.cpp training/thresholds.cpp
  USES sayso_rows)
target_link_libraries(sayso_fit PRIVATE Eigen3::Eigen)
