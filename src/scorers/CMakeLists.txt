sayso_layer(scorers
  SOURCES canvas/canvas.cpp canvas/canvas_scorer.cpp canvas/sheet.cpp decision.cpp
          fitted/feature_reader.cpp fitted/features.cpp fitted/fingerprints.cpp
          fitted/fitted_scorer.cpp fitted/misses.cpp fitted/profile.cpp logits/compiled.cpp
          logits/compiler.cpp logits/focus.cpp logits/logits_scorer.cpp logits/method.cpp
          logits/prior_cache.cpp logits/shortlist.cpp logits/written_json.cpp prompt/codes.cpp
          prompt/plan_writer.cpp prompt/readout.cpp prompt/recipe.cpp prompt/wording.cpp
          prompted_model.cpp
  NATIVE fitted/profile_file.cpp
  USES sayso_request sayso_runtime)
sayso_embed(sayso_scorers sayso recipe_files ${PROJECT_SOURCE_DIR}/recipes/*.json)
