sayso_layer(runtime
  SOURCES denoiser.cpp device.cpp encoder.cpp generator.cpp language_model.cpp perception.cpp
          plan.cpp prefix_cache.cpp prompt_media.cpp runner.cpp scheduler.cpp token_limits.cpp
          weights.cpp
  USES sayso_cuda sayso_models sayso_text)
