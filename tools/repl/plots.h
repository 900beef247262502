#pragma once

#include "tools/repl/image.h"

// Pictures and line plots as text.
namespace weft::cli {

struct TextCanvas {
    int column_count = 80;
    int row_count = 24;
    bool has_color = false;
};

/// The size of the terminal of standard output, or the defaults if it is not one.
TextCanvas get_output_canvas();

/// Draws two pixels in each cell with 24-bit color, or else one character by brightness. A large image is averaged
/// down.
std::string draw_image(const Image& image, const TextCanvas& canvas);

/// Plots values against their indices in Braille dots. Each component of a vector is a curve, and so is each row or
/// column of a 2-D array, whichever are fewer. A value that is not finite leaves a gap.
std::string draw_plot(const Array& array, const TextCanvas& canvas);

}  // namespace weft::cli
