#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Path.h>

#include "runtime/core/errors.h"
#include "runtime/geometry/mesh_formats.h"
#include "weft/files.h"
#include "weft/geometry.h"

namespace weft {
namespace {

using runtime::throw_argument_error;
using MeshVertex = std::array<float, 3>;
using Normal = std::array<double, 3>;

Normal compute_normal(const MeshVertex& a, const MeshVertex& b, const MeshVertex& c) {
    const auto compute_component = [&](int y, int z) {
        return (double{b[y]} - a[y]) * (c[z] - a[z]) - (double{b[z]} - a[z]) * (c[y] - a[y]);
    };
    return {compute_component(1, 2), compute_component(2, 0), compute_component(0, 1)};
}

/// Appends the triangles of a polygon, by ear clipping. A convex polygon becomes a fan around its first corner.
void triangulate(std::span<const MeshVertex> points, std::vector<int> corners, std::vector<int>& indices) {
    Normal normal{};
    for (size_t n = 2; n < corners.size(); ++n) {
        const Normal part = compute_normal(points[corners[0]], points[corners[n - 1]], points[corners[n]]);
        for (int axis = 0; axis < 3; ++axis) normal[axis] += part[axis];
    }
    const auto measure_turn = [&](int a, int b, int c) {
        const Normal part = compute_normal(points[a], points[b], points[c]);
        return part[0] * normal[0] + part[1] * normal[1] + part[2] * normal[2];
    };
    // A polygon that is degenerate or not planar may have no ear. A corner is then clipped regardless.
    for (size_t tip = 1, rejected_count = 0; corners.size() >= 3; tip %= corners.size()) {
        const size_t size = corners.size();
        const int a = corners[(tip + size - 1) % size], b = corners[tip], c = corners[(tip + 1) % size];
        const auto is_inside = [&](int p) {
            return p != a && p != b && p != c && measure_turn(a, b, p) >= 0 && measure_turn(b, c, p) >= 0 &&
                   measure_turn(c, a, p) >= 0;
        };
        if (size > 3 && rejected_count < size && !(measure_turn(a, b, c) > 0 && llvm::none_of(corners, is_inside))) {
            ++tip, ++rejected_count;
            continue;
        }
        indices.insert(indices.end(), {a, b, c});
        corners.erase(corners.begin() + tip);
        if (rejected_count < size) rejected_count = 0;
    }
}

runtime::Polygons read_polygons(const std::string& path, llvm::StringRef bytes) {
    bytes.consume_front("\xEF\xBB\xBF");
    const std::string extension = llvm::sys::path::extension(path).lower();
    if (extension == ".obj") return runtime::read_obj(bytes);
    if (extension == ".ply") return runtime::read_ply(bytes);
    if (extension == ".stl") return runtime::read_stl(bytes);
    throw_argument_error("unknown mesh format; expected the extension .obj, .ply or .stl");
}

}  // namespace

Mesh load_mesh(const Device& device, const std::string& path, const MeshOptions& options) {
    constexpr int64_t max_corner_count = 4096;
    const std::string bytes = read_file(path);
    return runtime::with_error_context("file", path, [&] {
        const runtime::Polygons polygons = read_polygons(path, bytes);
        if (polygons.sizes.empty()) throw_argument_error("it has no faces");
        std::vector<int> indices;
        std::span<const int64_t> remaining = polygons.indices;
        for (const auto [face, size] : llvm::enumerate(polygons.sizes)) {
            if (size < 3 || size > max_corner_count) {
                throw_argument_error("face {} has {} corners; expected 3 to {}", face, size, max_corner_count);
            }
            const auto corners = std::exchange(remaining, remaining.subspan(size)).first(size);
            for (const int64_t index : corners) {
                if (index >= 0 && index < std::ssize(polygons.points)) continue;
                throw_argument_error("face {} has the zero-based vertex index {}, but the file has {} vertices", face,
                                     index, polygons.points.size());
            }
            triangulate(polygons.points, {corners.begin(), corners.end()}, indices);
        }
        return Mesh(device.array(polygons.points), device.array(indices), options);
    });
}

}  // namespace weft
