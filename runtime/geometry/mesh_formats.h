#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

// Readers of mesh files. They throw `ArgumentError` for a malformed or truncated file.
namespace weft::runtime {

/// The contents of a file, before its indices are checked and its polygons are triangulated.
struct Polygons {
    std::vector<std::array<float, 3>> points;
    std::vector<int64_t> indices;
    /// The number of `indices` of each polygon.
    std::vector<int64_t> sizes;
};

Polygons read_obj(std::string_view bytes);
Polygons read_ply(std::string_view bytes);
/// Merges corners that have the same coordinates.
Polygons read_stl(std::string_view bytes);

}  // namespace weft::runtime
