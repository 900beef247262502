#include "tools/repl/image.h"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "weft/error.h"

namespace weft::cli {

Image::Image(const Array& array) {
    const Type element = array.element();
    const Shape shape = array.shape();
    const int component_count = element.is_numeric() ? element.size() / Type(element.scalar()).size() : 0;
    const bool has_channel_axis = shape.rank() == 3 && component_count == 1;
    height = shape[0], width = shape[1], channel_count = has_channel_axis ? shape[2] : component_count;
    if (shape.rank() != 2 + has_channel_axis || shape.size() == 0 ||
        (channel_count != 1 && channel_count != 3 && channel_count != 4)) {
        throw ArgumentError("a picture is a 2-D array of scalars, vec3 or vec4, not " + array.type().name() +
                            " of shape " + to_string(shape));
    }
    const std::vector<double> numbers = array.to_vector<double>();
    double black = 0, white = element.has_floats() ? 1 : 255;
    if (channel_count == 1) {
        black = INFINITY;
        white = -INFINITY;
        for (const double number : numbers) {
            if (std::isfinite(number)) black = std::min(black, number), white = std::max(white, number);
        }
    }
    pixels.reserve(numbers.size());
    for (const double number : numbers) {
        const double level = (number - black) / (white - black);
        pixels.push_back(level > 0 ? static_cast<png_byte>(std::lround(255 * std::min(level, 1.0))) : 0);
    }
}

std::string to_png(const Image& source) {
    png_image image{.version = PNG_IMAGE_VERSION,
                    .width = static_cast<png_uint_32>(source.width),
                    .height = static_cast<png_uint_32>(source.height)};
    image.format = source.channel_count == 1   ? PNG_FORMAT_GRAY
                   : source.channel_count == 3 ? PNG_FORMAT_RGB
                                               : PNG_FORMAT_RGBA;
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    std::string file(size, '\0');
    if (!png_image_write_to_memory(&image, file.data(), &size, 0, source.pixels.data(), 0, nullptr)) {
        throw ArgumentError(std::string("cannot make a picture: ") + image.message);
    }
    file.resize(size);
    return file;
}

}  // namespace weft::cli
