#include "builtins/library/opaque_types.h"

namespace weft::builtins {

std::span<const OpaqueType> get_opaque_types() {
    static const std::vector<OpaqueType> all = [] {
        using enum ir::Scalar;
        using ir::Type;
        const Type vec3 = Type::vector(F32, 3), vec3i = Type::vector(I32, 3);
        const Type vectors = Type::array(vec3, 1), integers = Type::array(I32, 1);
        std::vector<OpaqueType> types;
        const auto add = [&](std::string_view name, std::vector<ir::Field> fields) {
            types.push_back({name, Type::structure(std::string(name), std::move(fields), "warp")});
        };
        add("Mesh", {{"points", vectors}, {"velocities", vectors}, {"indices", integers}});
        add("MeshQueryPoint", {{"result", Bool}, {"sign", F32}, {"face", I32}, {"u", F32}, {"v", F32}});
        add("MeshQueryRay",
            {{"result", Bool}, {"sign", F32}, {"face", I32}, {"t", F32}, {"u", F32}, {"v", F32}, {"normal", vec3}});

        // builtins/geometry/bvh.py and hash_grid.py describe these fields.
        const std::vector<ir::Field> traversal{{"_bvh", U64},
                                               {"_shape", I32},
                                               {"_root", I32},
                                               {"_first", vec3},
                                               {"_second", vec3},
                                               {"_radius", F32},
                                               {"_cursor", Type::vector(I32, 4)},
                                               {"_is_valid", Bool}};
        add("BvhQuery", traversal);
        add("BvhQueryTiled", traversal);
        add("MeshQueryAABBTiled", traversal);
        add("MeshQuery", traversal);
        types.push_back({"MeshQueryAABB", types.back().type});
        add("HashGridQuery", {{"_cells", Type::array(Type::vector(I32, 2), 1)},
                              {"_point_ids", integers},
                              {"_groups", integers},
                              {"_dims", vec3i},
                              {"_first_cell", vec3i},
                              {"_cell_counts", vec3i},
                              {"_cell", vec3i},
                              {"_remaining", vec3i},
                              {"_position", I32},
                              {"_end", I32},
                              {"_group", I32},
                              {"_filters", Bool}});

        add("Texture1D", {{"id", U64}, {"width", I32}});
        add("Texture2D", {{"id", U64}, {"width", I32}, {"height", I32}});
        add("Texture3D", {{"id", U64}, {"width", I32}, {"height", I32}, {"depth", I32}});
        return types;
    }();
    return all;
}

}  // namespace weft::builtins
