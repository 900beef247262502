// What the two geometry examples share: the mesh, and rendering to a PNG.
#pragma once

#include <png.h>
#include <weft/weft.h>

#include <cstdio>

using Vec3 = std::array<float, 3>;

inline weft::Mesh make_knot(const weft::Module& tracing) {
    constexpr int ring_count = 720, side_count = 96;
    const weft::Array points = tracing.device().zeros<Vec3>({ring_count, side_count});
    const weft::Array indices = tracing.device().zeros<int>({ring_count, side_count, 6});
    tracing["make_knot"].launch(points.shape(), points, indices);
    return {points.reshaped(points.size()), indices.reshaped(indices.size())};
}

/// Renders `scene`, a `Scene` of tracing.py.
inline void write_picture(const weft::Module& tracing, const weft::Value& scene, const char* path, int height) {
    constexpr int sample_count = 32;
    const int width = 3 * height / 2;
    const weft::Array image = tracing.device().zeros<std::array<uint8_t, 3>>({height, width});
    tracing["render"].launch(image.shape(), scene, sample_count, image);
    png_image png{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width),
                  .height = static_cast<png_uint_32>(height),
                  .format = PNG_FORMAT_RGB};
    if (!png_image_write_to_file(&png, path, 0, image.to_vector<uint8_t>().data(), 0, nullptr)) {
        throw std::runtime_error(std::string(path) + ": " + png.message);
    }
    std::printf("wrote %s\n", path);
}
