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

sayso_layer(server
  SOURCES api.cpp body.cpp connection.cpp decompress.cpp errors.cpp guard.cpp metrics.cpp
          multipart.cpp openai_chat.cpp openai_content.cpp openai_decisions.cpp serve.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/openapi.cpp
  USES sayso_engine Boost::headers OpenSSL::Crypto prometheus-cpp::core PkgConfig::ZSTD ZLIB::ZLIB)
target_include_directories(sayso_server PUBLIC ${PROJECT_SOURCE_DIR}/apps)
