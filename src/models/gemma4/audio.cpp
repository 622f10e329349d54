#include <algorithm>

#include "base/fail.h"
#include "models/gemma4/conformer.h"
#include "models/gemma4/spectrogram.h"
#include "models/gemma4/towers.h"
#include "models/tower_blocks.h"

namespace sayso::gemma4 {
namespace {

constexpr Index kLongestSound = 30 * Medium::kSampleRate;  // the encoder's training length
constexpr Index kMostRows = 750;                           // tokens for that length
constexpr Index kTaps = 3;

Name stem_named(const std::string& safetensors, const std::string& gguf) {
  return {"audio_tower.subsample_conv_projection." + safetensors, "a." + gguf};
}

// Subsampling: a 3 x 3 convolution with stride 2 in time and frequency, a layer norm and a ReLU.
class Halving {
 public:
  Halving(ModelReader& reader, Backend& backend, int index, Index inputs)
      : backend_(backend), inputs_(inputs) {
    const Name prefix = stem_named(std::format("layer{}", index), std::format("conv1d.{}", index));
    outputs_ = reader.size_of(prefix + Name{".norm", ".norm"});
    norm_ = {reader.norm(prefix + Name{".norm", ".norm"}, outputs_, 0).gains,
             std::vector<float>(outputs_), kTowerEpsilon};
    linear_ = backend.make_linear(
        {{}, {reader.part(prefix + Name{".conv", ""}, outputs_, inputs * kTaps * kTaps)}});
    windows_ = backend.make_rows(inputs * kTaps * kTaps);
    sums_ = backend.make_rows(outputs_);
  }

  [[nodiscard]] Index outputs() const { return outputs_; }

  // [time, band, input] to [time / 2, band / 2, output], as an im2col matmul in batches.
  [[nodiscard]] std::vector<float> run(std::span<const float> in, Index bands) const {
    const Index times = std::ssize(in) / bands / inputs_;
    const Index places = ceil_div(times, 2) * (bands / 2);
    std::vector<float> out;
    out.reserve(places * outputs_);
    std::vector<float> windows;  // [output position, input, time tap, band tap]
    for (Index first = 0; first < places; first += kMostRows) {
      const Index count = std::min(kMostRows, places - first);
      windows.assign(count * inputs_ * kTaps * kTaps, 0);
      for (Index place = 0; place < count; ++place) {
        for (Index tap = 0; tap < kTaps * kTaps; ++tap) {
          const Index time = (first + place) / (bands / 2) * 2 + tap / kTaps - 1;
          const Index band = (first + place) % (bands / 2) * 2 + tap % kTaps - 1;
          if (time < 0 || time == times || band < 0) continue;
          for (Index i = 0; i < inputs_; ++i)
            windows[(place * inputs_ + i) * kTaps * kTaps + tap] =
                in[(time * bands + band) * inputs_ + i];
        }
      }
      const TowerPass pass(backend_, count);
      backend_.import_rows(windows, *windows_);
      backend_.project(*linear_, *windows_, *sums_);
      backend_.normalise(norm_, *sums_, *sums_);
      std::ranges::transform(pass.take(*sums_, outputs_), std::back_inserter(out),
                             [](float x) { return std::max(x, 0.0F); });
    }
    return out;
  }

 private:
  Backend& backend_;
  Index inputs_;
  Index outputs_ = 0;
  LayerNorm norm_;
  std::unique_ptr<Linear> linear_;
  std::unique_ptr<Rows> windows_;
  std::unique_ptr<Rows> sums_;
};

// Audio that is too long is encoded in equal parts.
std::vector<Index> part_lengths(Index samples) {
  const Index count = ceil_div(samples, kLongestSound);
  std::vector<Index> lengths;
  for (Index i = 0; i < count; ++i)
    lengths.push_back(samples * (i + 1) / count - samples * i / count);
  return lengths;
}

class Audio final : public Tower {
 public:
  Audio(ModelReader& reader, const TowerOptions& options, const Name& input)
      : backend_(options.make_backend(kMostRows)),
        width_(reader.rows_of(input)),
        first_(reader, *backend_, 0, 1),
        second_(reader, *backend_, 1, first_.outputs()),
        bands_(4 * (reader.size_of(input) / width_ / second_.outputs())),
        input_(backend_->make_linear(
            {{}, {reader.part(input, width_, bands_ / 4 * second_.outputs())}})),
        conformer_(reader, *backend_, width_),
        halved_(backend_->make_rows(bands_ / 4 * second_.outputs())),
        residual_(backend_->make_rows(width_)) {
    const Name out = {"audio_tower.output_proj", "a.pre_encode.out"};
    const Index outputs = reader.rows_of(out);
    projector_ = Projector(
        *backend_,
        {{{}, {reader.part(out, outputs, width_)}},
         read_embedder(reader, {"embed_audio.embedding_projection", "mm.a.input_projection"},
                       outputs)});
  }

  [[nodiscard]] Index width() const override { return projector_.width(); }

  [[nodiscard]] std::vector<MediumPiece> lay_out(const MediumSize& medium) const override {
    std::vector<MediumPiece> pieces;
    for (const Index length : part_lengths(medium.samples)) {
      pieces.push_back({"<|audio>", rows_for(length)});
      pieces.push_back({"<audio|>"});
    }
    return pieces;
  }

  std::vector<float> encode(const Medium& medium, const std::stop_token& stop) override {
    std::vector<float> rows;
    for (std::span rest(medium.samples); const Index length : part_lengths(std::ssize(rest))) {
      const std::span<const float> part = std::exchange(rest, rest.subspan(length)).first(length);
      const std::vector<float> halved =
          second_.run(first_.run(spectrogram(part, bands_), bands_), bands_ / 2);
      const TowerPass pass(*backend_, rows_for(length));
      backend_->import_rows(halved, *halved_);
      backend_->project(*input_, *halved_, *residual_);
      for (Index layer = 0; layer < conformer_.layers(); ++layer) {
        if (stop.stop_requested()) throw cancellation();
        conformer_.run_layer(layer, *residual_);
      }
      std::ranges::copy(projector_.run(*backend_, pass.take(*residual_, width_)),
                        std::back_inserter(rows));
    }
    return rows;
  }

 private:
  static Index rows_for(Index samples) { return ceil_div(count_frames(samples), 4); }

  std::unique_ptr<Backend> backend_;
  Index width_;
  Halving first_;
  Halving second_;
  Index bands_;
  std::unique_ptr<Linear> input_;
  Conformer conformer_;
  Projector projector_;
  std::unique_ptr<Rows> halved_;    // [row, bands / 4, channels]
  std::unique_ptr<Rows> residual_;  // [row, width]
};

}  // namespace

std::unique_ptr<Tower> load_audio(ModelReader& reader, const TowerOptions& options) {
  const Name input = stem_named("input_proj_linear", "input_projection");
  return reader.has_weights(input) ? std::make_unique<Audio>(reader, options, input) : nullptr;
}

}  // namespace sayso::gemma4
