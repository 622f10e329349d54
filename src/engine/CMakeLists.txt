sayso_layer(engine
  SOURCES engine.cpp loading.cpp
  USES sayso_scorers)
