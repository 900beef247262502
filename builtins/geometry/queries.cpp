// The registrations of the geometric builtins. The modules beside this file implement them.
#include "builtins/core/categories.h"
#include "builtins/library/library.h"

namespace weft::builtins {
namespace {

constexpr Gradient none = Gradient::None;
constexpr Lowering on_bvh = from_library<"bvh">, on_mesh = from_library<"mesh">, on_grid = from_library<"hash_grid">;

constexpr Lowering next_face = from_library<"bvh", "find_next_index">;

/// Lowers the form of a mesh query that writes the `fields` of its result to its parameters from `first_output` on.
/// They keep their values if the query finds nothing.
Vec write_outputs(Call& c, size_t first_output, std::initializer_list<std::string_view> fields) {
    llvm::SmallVector<LibraryArgument> arguments;
    for (size_t n = 0; n < c.inputs.size(); ++n) {
        if (n < first_output || n >= first_output + fields.size()) arguments.emplace_back(c.term(n));
    }
    const ir::TypedValue query = call_library(c.context, "mesh", c.builtin.name, arguments);
    const auto get_field = [&](std::string_view name) {
        return Vec(c.context, query.field(*query.type.find_field(name)).scalars);
    };
    const ScalarExpr is_found = get_field("result")[0];
    Vec outputs = is_found;
    for (const std::string_view name : fields) {
        outputs = join({outputs, select(is_found, get_field(name), c[first_output++])});
    }
    return outputs;
}

Vec write_point(Call& c) { return write_outputs(c, 3, {"face", "u", "v"}); }
Vec write_signed_point(Call& c) { return write_outputs(c, 3, {"sign", "face", "u", "v"}); }
Vec write_hit(Call& c) { return write_outputs(c, 4, {"t", "u", "v", "sign", "normal", "face"}); }

Vec find_point_with_topology(Call& c) {
    const LibraryArgument arguments[] = {c.term(0), c.term(1), c.term(2)};
    return c.parts(call_library(c.context, "mesh", "find_point_with_topology", arguments));
}

#define POINT "(id: uint64, point: vec3, max_dist: float"
#define OUTPUTS ", inout face: int, inout bary_u: float, inout bary_v: float"
#define SIGNED_OUTPUTS ", inout inside: float" OUTPUTS
#define RAY "(id: uint64, start: vec3, dir: vec3"
#define BOX "(id: uint64, low: vec3, high: vec3"
#define FACE "(id: uint64, face: int, bary_u: float, bary_v: float) -> vec3"

constexpr Builtin mesh_builtins[] = {
    {"mesh_query_ray",
     "The first hit of the ray `start + t * dir` for `t` in [0, `max_t`), among the triangles of the group `root`.",
     {RAY ", max_t: float, root: int = -1) -> MeshQueryRay",
      {RAY ", max_t: float, inout t: float, inout bary_u: float, inout bary_v: float, inout sign: float, "
           "inout normal: vec3, inout face: int, root: int = -1) -> bool",
       write_hit}},
     on_mesh},
    {"mesh_query_ray_anyhit",
     "Whether the ray hits any triangle before `max_t`.",
     {RAY ", max_t: float, root: int = -1) -> bool"},
     on_mesh,
     none},
    {"mesh_query_ray_count_intersections",
     "The number of times that the ray crosses the mesh. A crossing at a shared edge or vertex counts once.",
     {RAY ", root: int = -1) -> int"},
     on_mesh,
     none},
    {"mesh_query_point",
     "The closest point that is nearer than `max_dist`. The sign is the majority vote of three rays along the axes.",
     {POINT ") -> MeshQueryPoint", {POINT SIGNED_OUTPUTS ") -> bool", write_signed_point}},
     on_mesh},
    {"mesh_query_point_no_sign",
     "The closest point that is nearer than `max_dist`, without a sign.",
     {POINT ") -> MeshQueryPoint", {POINT OUTPUTS ") -> bool", write_point}},
     on_mesh},
    {"mesh_query_point_sign_normal",
     "The closest point, with the sign from the angle-weighted normal of the triangles that meet there. A triangle "
     "counts if it is within `epsilon` times the closest triangle's mean edge length.",
     {POINT ", epsilon: float = 0.001) -> MeshQueryPoint",
      {POINT SIGNED_OUTPUTS ", epsilon: float = 0.001) -> bool", write_signed_point}},
     on_mesh},
    {"_mesh_query_point_sign_normal_with_topology",
     "For `warp.geometry`: the closest point, with the sign from the faces that share its edge or vertex by index. "
     "Weft finds those faces in the tree, so it never calls `pseudonormal_sign`, which needs an adjacency table.",
     {POINT ", pseudonormal_sign: function) -> MeshQueryPoint"},
     find_point_with_topology},
    {"mesh_query_point_sign_parity",
     "The closest point, with a negative sign if at least half of `n_sample` rays cross the mesh an odd number of "
     "times.",
     {POINT ", n_sample: int = 1, perturbation_scale: float = 0.1) -> MeshQueryPoint",
      {POINT SIGNED_OUTPUTS ", n_sample: int = 1, perturbation_scale: float = 0.1) -> bool", write_signed_point}},
     on_mesh},
    {"mesh_query_point_sign_winding_number",
     "The closest point, with a negative sign if the winding number exceeds `threshold`. A cluster of triangles that "
     "is "
     "further than `accuracy` times its radius is approximated. On a mesh that was built without "
     "`support_winding_number`, this is `mesh_query_point`.",
     {POINT ", accuracy: float = 2.0, threshold: float = 0.5) -> MeshQueryPoint",
      {POINT SIGNED_OUTPUTS ", accuracy: float = 2.0, threshold: float = 0.5) -> bool", write_signed_point}},
     on_mesh},
    {"mesh_query_furthest_point_no_sign",
     "The furthest point that is further than `min_dist`. It is always a vertex.",
     {"(id: uint64, point: vec3, min_dist: float) -> MeshQueryPoint",
      {"(id: uint64, point: vec3, min_dist: float" OUTPUTS ") -> bool", write_point}},
     on_mesh,
     none},
    {"mesh_query_aabb",
     "An iterator over the faces whose bounding boxes overlap a box.",
     {BOX ") -> MeshQuery"},
     on_bvh,
     none},
    {"mesh_query_sphere",
     "An iterator over the faces that intersect a solid sphere.",
     {"(id: uint64, center: vec3, radius: float) -> MeshQuery"},
     on_bvh,
     none},
    {"mesh_query_next",
     "Writes the next face to `index`, and returns whether there was one.",
     {"(inout query: MeshQuery, inout index: int) -> bool"},
     next_face,
     none},
    {"mesh_query_aabb_next",
     "Another name for `mesh_query_next`.",
     {"(inout query: MeshQuery, inout index: int) -> bool"},
     next_face,
     none},
    {"mesh_eval_position",
     "The point of a face whose first two vertices have the weights `bary_u` and `bary_v`.",
     {FACE},
     on_mesh},
    {"mesh_eval_velocity", "The velocity at that point, or zero if the mesh has no velocities.", {FACE}, on_mesh},
    {"mesh_eval_face_normal", "The unit normal of a face.", {"(id: uint64, face: int) -> vec3"}, on_mesh},
    {"mesh_get", "The mesh's arrays `points`, `velocities` and `indices`.", {"(id: uint64) -> Mesh"}, on_mesh},
    {"mesh_get_point", "`points[indices[index]]`.", {"(id: uint64, index: int) -> vec3"}, on_mesh},
    {"mesh_get_velocity",
     "`velocities[indices[index]]`, or zero if the mesh has no velocities.",
     {"(id: uint64, index: int) -> vec3"},
     on_mesh},
    {"mesh_get_index", "`indices[index]`.", {"(id: uint64, index: int) -> int"}, on_mesh, none},
    {"mesh_get_bvh",
     "The id of a BVH over the bounding boxes of the mesh's faces.",
     {"(id: uint64) -> uint64"},
     on_mesh,
     none},
    {"mesh_get_group_root",
     "The `root` that restricts a query to a group, or -1 if no face is in the group.",
     {"(id: uint64, group: int) -> int"},
     on_bvh,
     none},
    {"intersect_tri_tri",
     "1 if the triangles intersect or touch, within rounding error, and otherwise 0.",
     {"(v0: vec3, v1: vec3, v2: vec3, u0: vec3, u1: vec3, u2: vec3) -> int",
      "(v0: vec3d, v1: vec3d, v2: vec3d, u0: vec3d, u1: vec3d, u2: vec3d) -> int"},
     from_library<"intersections">,
     none},
    {"closest_point_edge_edge",
     "`(s, t, distance)` for the closest points `lerp(p1, q1, s)` and `lerp(p2, q2, t)`. An edge whose squared length "
     "is at most `epsilon` counts as its first point.",
     {"(p1: vec3, q1: vec3, p2: vec3, q2: vec3, epsilon: float) -> vec3"},
     from_library<"intersections">},
};

constexpr Lowering next_tile = from_library<"bvh", "tile_query_next">;
constexpr Lowering in_group = from_library<"hash_grid", "hash_grid_query_in_group">;

constexpr Builtin iterator_builtins[] = {
    {"bvh_query_aabb",
     "An iterator over the boxes that overlap or touch a box, among those of the group `root`.",
     {BOX ", root: int = -1) -> BvhQuery"},
     on_bvh,
     none},
    {"bvh_query_ray",
     "An iterator over the boxes that a ray intersects, in no particular order.",
     {RAY ", root: int = -1) -> BvhQuery"},
     on_bvh,
     none},
    {"bvh_query_capsule",
     "An iterator over the boxes that a ray intersects once they are enlarged by `radius`.",
     {RAY ", radius: float, root: int = -1) -> BvhQuery"},
     on_bvh,
     none},
    {"bvh_query_sphere",
     "An iterator over the boxes that intersect a solid sphere.",
     {"(id: uint64, center: vec3, radius: float, root: int = -1) -> BvhQuery"},
     on_bvh,
     none},
    {"bvh_query_next",
     "Writes the next box to `index`, and returns whether there was one. A ray or a capsule ends at `max_dist` times "
     "`dir`, which may decrease from call to call.",
     {"(inout query: BvhQuery, inout index: int, max_dist: float = inf) -> bool"},
     on_bvh,
     none},
    {"bvh_get_group_root",
     "The `root` that restricts a query to a group, or -1 if no box is in the group.",
     {"(id: uint64, group: int) -> int"},
     on_bvh,
     none},
    {"hash_grid_query",
     "An iterator over the points in the cells that lie within `max_dist` of `point` on each axis, or over those of "
     "one `group`. Some are further than `max_dist`.",
     {POINT ") -> HashGridQuery",
      {POINT ", group: int) -> HashGridQuery", in_group},
      "(id: uint64, point: vec3h, max_dist: float16) -> HashGridQuery",
      {"(id: uint64, point: vec3h, max_dist: float16, group: int) -> HashGridQuery", in_group},
      "(id: uint64, point: vec3d, max_dist: float64) -> HashGridQuery",
      {"(id: uint64, point: vec3d, max_dist: float64, group: int) -> HashGridQuery", in_group}},
     on_grid,
     none},
    {"hash_grid_query_next",
     "Writes the next point's index to `index`, and returns whether there was one.",
     {"(inout query: HashGridQuery, inout index: int) -> bool"},
     on_grid,
     none},
    {"hash_grid_point_id",
     "The index of the point at position `index` in the order of cells, or -1 if the grid is empty.",
     {"(id: uint64, index: int) -> int"},
     on_grid,
     none},
    {"tile_bvh_query_aabb",
     "`bvh_query_aabb` for a whole block. The arguments must be the same in every lane.",
     {BOX ") -> BvhQueryTiled"},
     on_bvh,
     none},
    {"tile_bvh_query_ray", "`bvh_query_ray` for a whole block.", {RAY ") -> BvhQueryTiled"}, on_bvh, none},
    {"tile_mesh_query_aabb", "`mesh_query_aabb` for a whole block.", {BOX ") -> MeshQueryAABBTiled"}, on_bvh, none},
    {"tile_bvh_query_next",
     "A tile with the next box for each lane, or -1 for the lanes that get none.",
     {"(inout query: BvhQueryTiled) -> Value"},
     next_tile,
     none},
    {"tile_mesh_query_aabb_next",
     "A tile with the next face for each lane, or -1 for the lanes that get none.",
     {"(inout query: MeshQueryAABBTiled) -> Value"},
     next_tile,
     none},
    {"tile_query_valid",
     "True until the query has returned a tile without results.",
     {"(query: BvhQueryTiled) -> bool", "(query: MeshQueryAABBTiled) -> bool"},
     on_bvh,
     none},
    {"bvh_query_aabb_tiled",
     "Another name for `tile_bvh_query_aabb`.",
     {BOX ") -> BvhQueryTiled"},
     from_library<"bvh", "tile_bvh_query_aabb">,
     none},
    {"bvh_query_ray_tiled",
     "Another name for `tile_bvh_query_ray`.",
     {RAY ") -> BvhQueryTiled"},
     from_library<"bvh", "tile_bvh_query_ray">,
     none},
    {"bvh_query_next_tiled",
     "Another name for `tile_bvh_query_next`.",
     {"(inout query: BvhQueryTiled) -> Value"},
     next_tile,
     none},
    {"mesh_query_aabb_tiled",
     "Another name for `tile_mesh_query_aabb`.",
     {BOX ") -> MeshQueryAABBTiled"},
     from_library<"bvh", "tile_mesh_query_aabb">,
     none},
    {"mesh_query_aabb_next_tiled",
     "Another name for `tile_mesh_query_aabb_next`.",
     {"(inout query: MeshQueryAABBTiled) -> Value"},
     next_tile,
     none},
};

}  // namespace

constexpr BuiltinCategory mesh_category{"Meshes", mesh_builtins};
constexpr BuiltinCategory spatial_iterator_category{"BVHs and hash grids", iterator_builtins};

}  // namespace weft::builtins
