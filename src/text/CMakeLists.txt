sayso_layer(text
  SOURCES chat_format.cpp merges.cpp splitter.cpp tokenizer.cpp tokenizer_gguf.cpp
          tokenizer_json.cpp unicode.cpp vocabulary.cpp
  USES sayso_base Boost::headers PkgConfig::PCRE2 PkgConfig::UTF8PROC)
