#pragma once

#include <vector>

#include "base/types.h"
#include "sayso/media.h"

namespace sayso {

struct Picture {
  Index width = 0;
  Index height = 0;
  std::vector<std::uint8_t> rgb;  // [height, width, 3]
};

enum class Filter { bicubic, lanczos };

// Gives the same bytes as Pillow 13, which transformers' processors call.
Picture resized(const Picture& picture, Index width, Index height, Filter filter);

// A grid of square patches. They are listed in square groups, each of which the vision encoder
// merges into one token. Both the groups and their patches are in row-major order.
struct PatchGrid {
  struct Place {
    Index y;
    Index x;
  };

  [[nodiscard]] Index count() const { return rows * columns; }
  [[nodiscard]] Index groups() const { return count() / (group * group); }
  [[nodiscard]] Place place(Index index) const;

  // [patch, its values from -1 to 1], for the grid whose corner is at this pixel. A patch's values
  // are [channel, y, x] if `planar`, and else [y, x, channel].
  [[nodiscard]] std::vector<float> cut(const Picture& picture, bool planar,
                                       Place corner = {}) const;

  Index rows;
  Index columns;
  Index side;   // of a patch, in pixels
  Index group;  // of a group, in patches
};

}  // namespace sayso
