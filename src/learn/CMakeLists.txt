sayso_layer(learn SOURCES statistics.cpp USES sayso_decision)
