sayso_layer(base SOURCES error.cpp files.cpp json.cpp memory.cpp system.cpp
            USES fmt::fmt nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
