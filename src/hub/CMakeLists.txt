sayso_layer(hub SOURCES http.cpp hub.cpp remote.cpp USES sayso_checkpoint CURL::libcurl OpenSSL::Crypto)
