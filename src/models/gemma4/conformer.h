#pragma once

#include "models/reader.h"

namespace sayso::gemma4 {

// The Conformer layers of the audio encoder.
class Conformer {
 public:
  Conformer(ModelReader& reader, Backend& backend, Index width);

  [[nodiscard]] Index layers() const { return std::ssize(layers_); }
  void run_layer(Index index, Rows& residual);

 private:
  struct FeedForward {
    std::unique_ptr<Linear> up;
    std::unique_ptr<Linear> down;
    Merge after;
  };
  struct Layer {
    FeedForward first;
    std::unique_ptr<Linear> keys;
    std::unique_ptr<Linear> values;
    std::unique_ptr<Linear> queries;
    NearbySpec attention;
    std::unique_ptr<Linear> attention_out;
    Merge after_attention;
    std::unique_ptr<Linear> convolved;  // with `gate`, the GLU ahead of the convolution
    std::unique_ptr<Linear> gate;
    ConvolutionSpec convolution;
    std::unique_ptr<Linear> convolution_out;
    FeedForward second;
    Norm norm;
  };

  FeedForward read_feed_forward(ModelReader& reader, const Name& layer, bool second);
  void read_attention(ModelReader& reader, const Name& prefix, Layer& layer);
  void read_convolution(ModelReader& reader, const Name& prefix, Layer& layer);
  void run(const FeedForward& block, Rows& residual);

  Backend& backend_;
  Index width_;
  std::vector<Layer> layers_;
  std::array<std::unique_ptr<Rows>, 4> rows_;  // [row, width] each
  std::unique_ptr<Rows> hidden_;               // [row, 4 * width]
};

}  // namespace sayso::gemma4
