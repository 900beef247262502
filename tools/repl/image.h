#pragma once

#include "weft/array.h"

namespace weft::cli {

/// Rows of 8-bit pixels with 1, 3 or 4 channels.
struct Image {
    /// Scalars are gray levels, scaled from their minimum to their maximum. Vectors of 3 or 4 components, or a last
    /// axis of that extent, are colors, from 0 to 1 for floats and from 0 to 255 for integers.
    explicit Image(const Array& array);

    int height, width, channel_count;
    std::vector<uint8_t> pixels;
};

std::string to_png(const Image& image);

}  // namespace weft::cli
