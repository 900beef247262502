#define TINYOBJLOADER_IMPLEMENTATION
#include <tiny_obj_loader.h>

#include <span>
#include <spanstream>

#include "runtime/core/errors.h"
#include "runtime/geometry/mesh_formats.h"

namespace weft::runtime {

Polygons read_obj(std::string_view bytes) {
    tinyobj::callback_t callbacks;
    callbacks.vertex_cb = [](void* polygons, float x, float y, float z, float) {
        static_cast<Polygons*>(polygons)->points.push_back({x, y, z});
    };
    callbacks.index_cb = [](void* context, tinyobj::index_t* corners, int count) {
        Polygons& polygons = *static_cast<Polygons*>(context);
        polygons.sizes.push_back(count);
        for (const tinyobj::index_t& corner : std::span(corners, count)) {
            // Indices count from 1, or backwards from the latest vertex.
            const int64_t index = corner.vertex_index;
            polygons.indices.push_back(index < 0 ? std::ssize(polygons.points) + index : index - 1);
        }
    };
    Polygons polygons;
    std::ispanstream stream(bytes);
    std::string error;
    if (!tinyobj::LoadObjWithCallback(stream, callbacks, &polygons, nullptr, nullptr, &error)) {
        throw_argument_error("invalid OBJ file: {}", error);
    }
    return polygons;
}

}  // namespace weft::runtime
