sayso_layer(media
  SOURCES assets.cpp attachment.cpp attachment_fields.cpp contents.cpp evidence.cpp helper.cpp
          speech.cpp upload_store.cpp
  USES sayso_request)
