sayso_layer(engine SOURCES prefix_cache.cpp runner.cpp scheduler.cpp USES sayso_decision sayso_models)
