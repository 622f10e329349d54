sayso_layer(engine SOURCES engine.cpp generator.cpp prefix_cache.cpp runner.cpp scheduler.cpp
            USES sayso_decision sayso_models)
