find_package(prometheus-cpp REQUIRED CONFIG)
find_package(ZLIB REQUIRED)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS openapi.json)
file(READ openapi.json openapi)
file(CONFIGURE OUTPUT openapi.cpp @ONLY CONTENT [[
#include <string_view>
namespace sayso::server {
extern const std::string_view kOpenApi = R"json(@openapi@)json";
}
]])

# The parsers stand apart, so that they can be fuzzed without the network.
sayso_layer(wire SOURCES multipart.cpp openai_chat.cpp openai_content.cpp openai_decisions.cpp
            USES sayso_engine sayso_media)
sayso_layer(server
  SOURCES api.cpp body.cpp connection.cpp decompress.cpp errors.cpp guard.cpp metrics.cpp serve.cpp
          uploads.cpp ${CMAKE_CURRENT_BINARY_DIR}/openapi.cpp
  USES sayso_wire OpenSSL::Crypto prometheus-cpp::core PkgConfig::ZSTD ZLIB::ZLIB)
target_include_directories(sayso_wire PUBLIC ${PROJECT_SOURCE_DIR}/apps)
