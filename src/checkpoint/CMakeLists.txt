sayso_layer(checkpoint SOURCES checkpoint.cpp gguf.cpp safetensors.cpp tensor.cpp weight_type.cpp
            USES sayso_base)
