#include "weft/geometry.h"

#include "runtime/c_api/handles.h"

using namespace weft;
using namespace weft::c_api;

struct weft_bvh : runtime::CHandle<Bvh> {
    using CHandle::CHandle;
};
struct weft_mesh : runtime::CHandle<Mesh> {
    using CHandle::CHandle;
};
struct weft_hash_grid : runtime::CHandle<HashGrid> {
    using CHandle::CHandle;
};

namespace {

MeshOptions convert_options(const weft_mesh_options* options) {
    if (!options) return {};
    return {unwrap_optional(options->velocities), unwrap_optional(options->groups), options->support_winding_number};
}

}  // namespace

weft_status weft_bvh_create(const weft_array* lowers, const weft_array* uppers, const weft_array* groups,
                            weft_bvh** bvh) {
    return create_object(bvh, [&] { return Bvh(unwrap(lowers), unwrap(uppers), unwrap_optional(groups)); });
}

uint64_t weft_bvh_id(const weft_bvh* bvh) { return bvh ? bvh->object.id() : 0; }

weft_status weft_bvh_refit(const weft_bvh* bvh) {
    return catch_errors([&] { unwrap(bvh).refit(); });
}

weft_status weft_bvh_rebuild(const weft_bvh* bvh) {
    return catch_errors([&] { unwrap(bvh).rebuild(); });
}

weft_status weft_mesh_create(const weft_array* points, const weft_array* indices, const weft_mesh_options* options,
                             weft_mesh** mesh) {
    return create_object(mesh, [&] { return Mesh(unwrap(points), unwrap(indices), convert_options(options)); });
}

weft_status weft_mesh_load(const char* device, const char* path, const weft_mesh_options* options, weft_mesh** mesh) {
    return create_object(
        mesh, [&] { return load_mesh(to_device(device), require_non_null(path), convert_options(options)); });
}

uint64_t weft_mesh_id(const weft_mesh* mesh) { return mesh ? mesh->object.id() : 0; }

weft_status weft_mesh_points(const weft_mesh* mesh, weft_array** points) {
    return create_object(points, [&] { return unwrap(mesh).points(); });
}

weft_status weft_mesh_indices(const weft_mesh* mesh, weft_array** indices) {
    return create_object(indices, [&] { return unwrap(mesh).indices(); });
}

weft_status weft_mesh_set_points(const weft_mesh* mesh, const weft_array* points) {
    return catch_errors([&] { unwrap(mesh).set_points(unwrap(points)); });
}

weft_status weft_mesh_set_velocities(const weft_mesh* mesh, const weft_array* velocities) {
    return catch_errors([&] { unwrap(mesh).set_velocities(unwrap(velocities)); });
}

weft_status weft_mesh_refit(const weft_mesh* mesh) {
    return catch_errors([&] { unwrap(mesh).refit(); });
}

weft_status weft_mesh_rebuild(const weft_mesh* mesh) {
    return catch_errors([&] { unwrap(mesh).rebuild(); });
}

weft_status weft_hash_grid_create(const char* device, weft_shape dims, const weft_type* precision,
                                  weft_hash_grid** grid) {
    return create_object(grid, [&] {
        return HashGrid(to_device(device), to_shape(dims), precision ? precision->object.scalar() : Scalar::Float32);
    });
}

uint64_t weft_hash_grid_id(const weft_hash_grid* grid) { return grid ? grid->object.id() : 0; }

weft_status weft_hash_grid_build(const weft_hash_grid* grid, const weft_array* points, double cell_width,
                                 const weft_array* groups) {
    return catch_errors([&] { unwrap(grid).build(unwrap(points), cell_width, unwrap_optional(groups)); });
}

weft_status weft_hash_grid_reserve(const weft_hash_grid* grid, int64_t point_count) {
    return catch_errors([&] { unwrap(grid).reserve(point_count); });
}
