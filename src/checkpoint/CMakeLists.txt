sayso_layer(checkpoint SOURCES checkpoint.cpp declared_kind.cpp gguf.cpp safetensors.cpp tensor.cpp
            weight_type.cpp USES sayso_base)
