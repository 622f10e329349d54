sayso_layer(decision
  SOURCES canvas.cpp sheet.cpp codes.cpp comparison.cpp compiled.cpp compiler.cpp decision.cpp features.cpp field.cpp labels.cpp method.cpp plan.cpp
          plan_writer.cpp prior_cache.cpp prompt_media.cpp readout.cpp state.cpp summaries.cpp systemone_reading.cpp
          systemone_writing.cpp validate.cpp wording.cpp workflow.cpp written_json.cpp
  USES sayso_text)
