# Lets a target, and those that link it, include the headers of the current folder of src/ or apps/.
# No target has src/ itself on its path, so an include that goes up or sideways does not compile.
function(sayso_show_headers target)
  cmake_path(RELATIVE_PATH CMAKE_CURRENT_SOURCE_DIR BASE_DIRECTORY ${PROJECT_SOURCE_DIR}
             OUTPUT_VARIABLE folder)
  string(REGEX MATCH "^[^/]+/([^/]+)" folder ${folder})
  set(shown ${PROJECT_BINARY_DIR}/layers/${CMAKE_MATCH_1})
  file(MAKE_DIRECTORY ${shown})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${shown}/${CMAKE_MATCH_1} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include ${shown})
endfunction()

# One library per layer. It sees only the layers that it USES, and theirs.
# NATIVE and BROWSER sources are for that build alone.
function(sayso_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "SOURCES;NATIVE;BROWSER;USES")
  if(EMSCRIPTEN)
    list(APPEND layer_SOURCES ${layer_BROWSER})
  else()
    list(APPEND layer_SOURCES ${layer_NATIVE})
  endif()
  add_library(sayso_${name} STATIC ${layer_SOURCES})
  sayso_show_headers(sayso_${name})
  target_link_libraries(sayso_${name} PUBLIC ${layer_USES})
  if(layer_BROWSER AND NOT EMSCRIPTEN)  # never built: it tells clang-tidy how to read these sources
    add_library(sayso_${name}_browser OBJECT EXCLUDE_FROM_ALL ${layer_BROWSER})
    target_link_libraries(sayso_${name}_browser PRIVATE sayso_${name})
  endif()
endfunction()

# Defines namespace::name() in the target, which maps the names of these text files to their contents.
function(sayso_embed target namespace name)
  file(GLOB paths CONFIGURE_DEPENDS ${ARGN})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${paths})
  foreach(path IN LISTS paths)
    cmake_path(GET path FILENAME file)
    file(READ ${path} contents)
    string(APPEND entries "{\"${file}\", R\"embedded(${contents})embedded\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT embedded.cpp @ONLY CONTENT [[
#include <map>
#include <string_view>
namespace @namespace@ {
const std::map<std::string_view, std::string_view>& @name@() {
  static const std::map<std::string_view, std::string_view> files = {@entries@};
  return files;
}
}
]])
  # A library of its own, so that a change of data does not compile the whole layer again.
  add_library(${target}_files STATIC ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
  target_link_libraries(${target} PUBLIC ${target}_files)
endfunction()
