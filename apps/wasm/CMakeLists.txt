set(sources calls.cpp room.cpp tab.cpp)
if(NOT EMSCRIPTEN)  # never built: this only tells clang-tidy how to read the sources
  add_library(sayso-wasm OBJECT EXCLUDE_FROM_ALL ${sources})
else()
  add_executable(sayso-wasm ${sources})
  set(bridge ${CMAKE_CURRENT_SOURCE_DIR}/bridge.js)
  set(imports ${CMAKE_CURRENT_SOURCE_DIR}/imports.js)
  set_target_properties(sayso-wasm PROPERTIES OUTPUT_NAME sayso LINK_DEPENDS "${bridge};${imports}")
  target_link_options(sayso-wasm PRIVATE
    --no-entry -sEXPORT_ES6 -sENVIRONMENT=worker -sDYNAMIC_EXECUTION=0
    -lworkerfs.js --js-library=${bridge} --extern-pre-js=${imports}
    -sEXPORTED_FUNCTIONS=_sayso_start,_sayso_cancel -sEXPORTED_RUNTIME_METHODS=mount,start)
endif()
sayso_show_headers(sayso-wasm)
target_link_libraries(sayso-wasm PRIVATE sayso_wire)
