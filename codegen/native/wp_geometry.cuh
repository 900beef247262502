// The geometric names of Warp's C++ library that are not builtins of the kernel language. This text follows wp.cuh.

namespace wp {

// clang-format off
/// The hit of the ray `p + t * dir`, for t >= 0, with the weights `u` of `a` and `v` of `b`; `sign` is positive on the
/// front. A product of two floats is exact in a double, so triangles that share an edge get opposite weights for it.
inline CUDA_CALLABLE bool intersect_ray_tri_woop(const vec3& p, const vec3& dir, const vec3& a, const vec3& b, const vec3& c,
                                                 float& t, float& u, float& v, float& sign, vec3* normal) {
    const auto widen = [](const vec3& x) { return vec3d(x[0], x[1], x[2]); };
    const vec3d d = widen(dir), x = widen(a - p), y = widen(b - p), z = widen(c - p);
    const vec3d weights(dot(d, cross(y, z)), dot(d, cross(z, x)), dot(d, cross(x, y)));
    const double sum = weights[0] + weights[1] + weights[2], distance = dot(x, cross(y - x, z - x)) / sum;
    if (sum == 0 || !(distance >= 0) || weights[0] / sum < 0 || weights[1] / sum < 0 || weights[2] / sum < 0) return false;
    t = float(distance), u = float(weights[0] / sum), v = float(weights[1] / sum), sign = float(-sum);
    if (normal) *normal = cross(b - a, c - a);
    return true;
}

// Weft's trees are not Warp's binary trees. A snippet sees a valid one with a single unbounded leaf, whose index the
// queries accept as the root of the whole tree.
struct BVHPackedNodeHalf {
    float x, y, z;
    unsigned i : 31, b : 1;
};
struct BVH {
    struct { CUDA_CALLABLE int operator*() const { return 0x7fffffff; } } root;
    struct { BVHPackedNodeHalf leaf; CUDA_CALLABLE BVHPackedNodeHalf operator[](int) const { return leaf; } } node_lowers, node_uppers;
    struct { CUDA_CALLABLE int operator[](int position) const { return position; } } primitive_indices;
    int num_items;
};
template <class Nodes> CUDA_CALLABLE BVHPackedNodeHalf bvh_load_node(const Nodes& nodes, int index) { return nodes[index]; }
template <class Integers> CUDA_CALLABLE int bvh_load_int(const Integers& integers, int index) { return integers[index]; }
struct Mesh {
    array_t<vec3> points, velocities;
    array_t<int> indices;
    int num_points, num_tris;
    BVH bvh;

    template <class Arrays> CUDA_CALLABLE Mesh(const Arrays& mesh)
        : points(mesh.points), velocities(mesh.velocities), indices(mesh.indices), num_points(points.shape[0]),
          num_tris(indices.shape[0] / 3),
          bvh{{}, {{-INFINITY, -INFINITY, -INFINITY, 0, 1}}, {{INFINITY, INFINITY, INFINITY, unsigned(num_tris), 0}}, {}, num_tris} {}
};
// clang-format on

}  // namespace wp
