#include "models/rotary.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/fail.h"

namespace sayso {
namespace {

// Llama 3.1's RoPE scaling lowers the frequencies that make fewer than `low` full rotations in the
// original context, keeps those that make more than `high`, and interpolates in between.
void scale_as_llama3(const ModelReader& reader, const std::string& group,
                     std::vector<float>& frequencies) {
  const auto setting = [&](const char* key) { return reader.number({group + key, ""}); };
  const float factor = setting("factor");
  const float low = setting("low_freq_factor");
  const float high = setting("high_freq_factor");
  const float context = setting("original_max_position_embeddings");
  for (float& frequency : frequencies) {
    const float turns = context * frequency / (2 * std::numbers::pi_v<float>);
    frequency = std::lerp(frequency / factor, frequency,
                          std::clamp((turns - low) / (high - low), 0.0F, 1.0F));
  }
}

}  // namespace

std::vector<float> rotary_frequencies(float base, Index rotary_dim) {
  std::vector<float> frequencies(rotary_dim / 2);
  for (Index i = 0; i < rotary_dim / 2; ++i) {
    frequencies[i] = 1 / std::pow(base, static_cast<float>(2 * i) / static_cast<float>(rotary_dim));
  }
  return frequencies;
}

void divide_by_stored_factors(ModelReader& reader, std::vector<float>& frequencies) {
  const std::vector<float> by =
      reader.weights({"", "rope_freqs"}, 1, std::ssize(frequencies)).decode();
  std::ranges::transform(frequencies, by, frequencies.begin(), std::divides());
}

std::vector<float> read_rotary_frequencies(ModelReader& reader, Index head_dim) {
  // transformers 5 moved the base and the scaling into one group.
  const std::string group =
      reader.find({"rope_scaling", ""}) != nullptr ? "rope_scaling/" : "rope_parameters/";
  const float base = reader.number({group + "rope_theta", "rope.freq_base"},
                                   reader.number({"rope_theta", ""}, 10000));
  reader.require({"partial_rotary_factor", ""}, 1);
  reader.require({group + "partial_rotary_factor", ""}, 1);
  reader.require({"", "rope.dimension_count"}, head_dim);
  reader.ignore({"rotary_emb.inv_freq", ""});  // old checkpoints saved what is computed here

  std::vector<float> frequencies = rotary_frequencies(base, head_dim);

  const Name old_factor = {"", "rope.scale_linear"};
  const std::string scaling = reader.text(
      {group + "rope_type", "rope.scaling.type"},
      reader.text({group + "type", ""}, reader.find(old_factor) != nullptr ? "linear" : "default"));
  if (scaling == "linear") {
    const float factor = reader.find(old_factor) != nullptr
                             ? reader.number(old_factor)
                             : reader.number({group + "factor", "rope.scaling.factor"});
    for (float& frequency : frequencies) frequency /= factor;
  } else if (scaling == "llama3") {
    scale_as_llama3(reader, group, frequencies);
  } else if (scaling != "default" && scaling != "none") {
    fail(ErrorCode::bad_model,
         "the RoPE scaling \"{}\" is not supported; Sayso has linear and llama3", scaling);
  }

  // A GGUF holds Llama 3.1's scaling as a divisor for each pair.
  if (reader.has_weights({"", "rope_freqs"})) divide_by_stored_factors(reader, frequencies);
  return frequencies;
}

}  // namespace sayso
