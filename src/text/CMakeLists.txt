sayso_layer(text
  SOURCES chat_format.cpp merges.cpp tokenizer.cpp tokenizer_gguf.cpp tokenizer_files.cpp
          tokenizer_json.cpp encoder_tokenizer.cpp unicode.cpp vocabulary.cpp
  NATIVE splitter_pcre2.cpp unicode_utf8proc.cpp unigram.cpp wordpiece.cpp
  BROWSER cutters_browser.cpp splitter_browser.cpp unicode_browser.cpp
  USES sayso_base Boost::headers)
if(NOT EMSCRIPTEN)
  target_link_libraries(sayso_text PUBLIC PkgConfig::PCRE2 PkgConfig::UTF8PROC)
endif()
