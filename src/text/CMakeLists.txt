sayso_layer(text
  SOURCES bpe/merges.cpp bpe/tokenizer.cpp bpe/tokenizer_gguf.cpp bpe/tokenizer_json.cpp
          chat_format.cpp encoder/encoder_tokenizer.cpp tokenizer_files.cpp unicode.cpp
          vocabulary.cpp
  NATIVE base64.cpp bpe/splitter_pcre2.cpp encoder/unigram.cpp encoder/wordpiece.cpp
         unicode_utf8proc.cpp
  BROWSER browser/encoder_models.cpp browser/splitter.cpp browser/unicode.cpp
  USES sayso_base Boost::headers)
if(NOT EMSCRIPTEN)
  target_link_libraries(sayso_text PUBLIC OpenSSL::Crypto PkgConfig::PCRE2 PkgConfig::UTF8PROC)
endif()
