sayso_layer(decision SOURCES plan.cpp USES sayso_text)
