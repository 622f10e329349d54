sayso_layer(base
  SOURCES error.cpp files.cpp hash.cpp json.cpp medium.cpp memory.cpp parallel.cpp stored.cpp
          system.cpp
  NATIVE linux/system.cpp
  BROWSER browser/system.cpp
  USES nlohmann_json::nlohmann_json Threads::Threads)
