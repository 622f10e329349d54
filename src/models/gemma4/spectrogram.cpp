#include "models/gemma4/spectrogram.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>

namespace sayso::gemma4 {
namespace {

constexpr Index kHop = 160;
constexpr Index kWindow = 2 * kHop;
constexpr Index kPoints = 512;  // the FFT size
constexpr double kTopHertz = 8000;

// Where each triangular mel filter starts, which is where the previous one peaks, in FFT bins.
std::vector<double> band_edges(Index bands) {
  std::vector<double> edges;
  for (Index i = 0; i < bands + 2; ++i) {
    const double hertz = 700 * (std::pow(1 + kTopHertz / 700,
                                         static_cast<double>(i) / static_cast<double>(bands + 1)) -
                                1);
    edges.push_back(hertz / kTopHertz * kPoints / 2);
  }
  return edges;
}

}  // namespace

Index count_frames(Index samples) {
  return std::max<Index>(1, (samples - 1) / kHop);
}

std::vector<float> spectrogram(std::span<const float> samples, Index bands) {
  const std::vector<double> edges = band_edges(bands);
  std::vector<double> window;
  for (int i = 0; i < kWindow; ++i) {
    window.push_back(0.5 - 0.5 * std::cos(2 * std::numbers::pi * i / kWindow));
  }

  std::vector<float> out;
  std::vector<double> frame(kPoints);
  std::vector<std::complex<double>> bins;
  Eigen::FFT<double> fft;
  for (Index index = 0; index < count_frames(std::ssize(samples)); ++index) {
    for (Index i = 0, at = (index - 1) * kHop; i < kWindow; ++i, ++at)
      frame[i] = at >= 0 && at < std::ssize(samples) ? samples[at] * window[i] : 0;
    fft.fwd(bins, frame);
    for (Index band = 0; band < bands; ++band) {
      const double* edge = &edges[band];
      double sum = 1e-3;
      for (auto bin = static_cast<Index>(edge[0]) + 1; static_cast<double>(bin) < edge[2]; ++bin) {
        const auto at = static_cast<double>(bin);
        sum += std::sqrt(std::norm(bins[bin])) *
               std::min((at - edge[0]) / (edge[1] - edge[0]), (edge[2] - at) / (edge[2] - edge[1]));
      }
      out.push_back(static_cast<float>(std::log(sum)));
    }
  }
  return out;
}

}  // namespace sayso::gemma4
