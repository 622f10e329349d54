find_package(prometheus-cpp REQUIRED CONFIG)
find_package(ZLIB REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

sayso_layer(server
  SOURCES api.cpp budget.cpp footprint.cpp http/body.cpp http/connection.cpp http/decompress.cpp
          http/guard.cpp http/serve.cpp metrics.cpp playground.cpp uploads.cpp
  USES sayso_wire prometheus-cpp::core PkgConfig::ZSTD ZLIB::ZLIB)
set(web ${PROJECT_SOURCE_DIR}/web)
sayso_embed(sayso_server sayso::server embedded_files
            openapi.json ${web}/*.html ${web}/*.css ${web}/*.js ${web}/*.svg)
