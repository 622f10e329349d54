find_package(prometheus-cpp REQUIRED CONFIG)
find_package(ZLIB REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

file(GLOB embedded CONFIGURE_DEPENDS openapi.json ../../web/*.html ../../web/*.css ../../web/*.js
     ../../web/*.svg)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${embedded})
foreach(path IN LISTS embedded)
  cmake_path(GET path FILENAME name)
  file(READ ${path} contents)
  string(APPEND entries "{\"/${name}\", R\"embedded(${contents})embedded\"},\n")
endforeach()
file(CONFIGURE OUTPUT embedded.cpp @ONLY CONTENT [[
#include "server/embedded.h"
const std::map<std::string_view, std::string_view>& sayso::server::embedded_files() {
  static const std::map<std::string_view, std::string_view> files = {@entries@};
  return files;
}
]])

# The parsers stand apart, so that they can be fuzzed without the network.
sayso_layer(wire SOURCES multipart.cpp openai_chat.cpp openai_content.cpp openai_decisions.cpp
            USES sayso_engine sayso_media)
sayso_layer(server
  SOURCES api.cpp body.cpp budget.cpp connection.cpp decompress.cpp errors.cpp footprint.cpp guard.cpp
          metrics.cpp serve.cpp playground.cpp uploads.cpp ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp
  USES sayso_wire OpenSSL::Crypto prometheus-cpp::core PkgConfig::ZSTD ZLIB::ZLIB)
target_include_directories(sayso_wire PUBLIC ${PROJECT_SOURCE_DIR}/apps)
