sayso_layer(wire
  SOURCES comparison.cpp errors.cpp systemone_reading.cpp systemone_writing.cpp workflow.cpp
  NATIVE multipart.cpp openai_chat.cpp openai_content.cpp openai_decisions.cpp
  USES sayso_engine)
if(NOT EMSCRIPTEN)
  target_link_libraries(sayso_wire PUBLIC sayso_media)
endif()
