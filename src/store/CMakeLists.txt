sayso_layer(store
  SOURCES store.cpp
  USES sayso_engine sayso_hub)
