sayso_layer(learn SOURCES evaluation.cpp labelled_rows.cpp metrics.cpp statistics.cpp
            USES sayso_decision)
