pkg_check_modules(DOCUMENTS REQUIRED IMPORTED_TARGET libzip poppler-cpp poppler-glib pugixml)
pkg_check_modules(PICTURES REQUIRED IMPORTED_TARGET vips-cpp)
pkg_check_modules(RECORDINGS REQUIRED IMPORTED_TARGET
                  libavcodec libavformat libavutil libswresample libswscale)

sayso_layer(decode SOURCES extract.cpp main.cpp USES sayso_media)

# Three programs, since libvips and FFmpeg each take longer to load than a document takes to read.
add_executable(sayso-decode-document
  documents/document.cpp documents/number_formats.cpp documents/package.cpp
  documents/paragraphs.cpp documents/pdf.cpp documents/pdf_notes.cpp documents/xlsx.cpp)
target_link_libraries(sayso-decode-document PRIVATE sayso_decode PkgConfig::DOCUMENTS)

add_executable(sayso-decode-picture picture.cpp)
target_link_libraries(sayso-decode-picture PRIVATE sayso_decode PkgConfig::PICTURES)

add_executable(sayso-decode-recording
  recordings/container.cpp recordings/frames.cpp recordings/recording.cpp recordings/sound.cpp)
target_link_libraries(sayso-decode-recording PRIVATE sayso_decode PkgConfig::RECORDINGS)

add_custom_target(sayso-decode)
add_dependencies(sayso-decode sayso-decode-document sayso-decode-picture sayso-decode-recording)
