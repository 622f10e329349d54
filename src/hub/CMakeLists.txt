sayso_layer(hub SOURCES http.cpp hub.cpp remote.cpp USES sayso_checkpoint sayso_text CURL::libcurl OpenSSL::Crypto)
