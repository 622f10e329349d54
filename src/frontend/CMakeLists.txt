sayso_layer(frontend
  SOURCES media_options.cpp model_options.cpp options.cpp row_files.cpp terminal.cpp
  USES sayso_fit sayso_store)
