sayso_layer(models
  SOURCES blocks.cpp picture.cpp reader.cpp registry.cpp rotary.cpp tower_blocks.cpp
          bert/bert.cpp
          gemma4/audio.cpp gemma4/config.cpp gemma4/conformer.cpp gemma4/gemma4.cpp gemma4/layer.cpp
          gemma4/spectrogram.cpp gemma4/towers.cpp gemma4/vision.cpp
          llama/config.cpp llama/llama.cpp
          qwen35/config.cpp qwen35/qwen35.cpp qwen35/towers.cpp
          smolvlm/towers.cpp
  USES sayso_backend)
target_link_libraries(sayso_models PRIVATE Eigen3::Eigen)
