#pragma once

#include "decode/extract.h"
#include "decode/recordings/container.h"

namespace sayso::decode {

void read_frames(const Container& file, Extract& out);
void read_still(const Container& file, Extract& out);
void read_sound(const Container& file, Extract& out);

}  // namespace sayso::decode
