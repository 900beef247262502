#pragma once

#include "codegen/routines/device/traversal.h"

// Ray queries on meshes, with the watertight triangle test of Woop, Benthin and Wald (2013).
namespace weft::routines {

/// A ray prepared for the slab test.
struct BoxRay {
    Point origin, inverse;
    int entry_rows[3];  ///< For each axis, the row of `Node::bounds` that the ray crosses first.
};

WEFT_ROUTINE BoxRay make_box_ray(const Point& origin, const Point& direction) {
    const Point inverse{1 / direction.x, 1 / direction.y, 1 / direction.z};
    return {origin, inverse, {inverse.x < 0 ? 3 : 0, inverse.y < 0 ? 4 : 1, inverse.z < 0 ? 5 : 2}};
}

/// Tests the boxes whose entry and exit planes are at `entry` and `exit` from the origin, and stores the entry
/// parameter in `key`. A ray in the plane of a face yields NaN for that axis, which `get_min` and `get_max` ignore.
WEFT_ROUTINE auto test_slabs(const BoxRay& ray, const Vector<Lanes>& entry, const Vector<Lanes>& exit, float limit,
                             float& key) {
    constexpr float rounding_margin = 1.000001F;
    const Point& r = ray.inverse;
    const Lanes near = get_max(entry.x * r.x, get_max(entry.y * r.y, get_max(entry.z * r.z, Lanes{})));
    const Lanes far = get_min(exit.x * r.x, get_min(exit.y * r.y, get_min(exit.z * r.z, splat<Lanes>(limit))));
    store(key, near);
    return near <= far * rounding_margin;
}

/// `limit` must be finite, and remain so when it is rounded up.
WEFT_ROUTINE unsigned test_node(const BoxRay& ray, const Node& node, float limit, float* keys) {
    return test_boxes([&](int child) {
        const auto load_planes = [&](int x, int y, int z) {
            const Row* rows = node.bounds;
            return Vector<Lanes>{load<Lanes>(rows[x][child]), load<Lanes>(rows[y][child]),
                                 load<Lanes>(rows[z][child])} -
                   ray.origin;
        };
        const int x = ray.entry_rows[0], y = ray.entry_rows[1], z = ray.entry_rows[2];
        return test_slabs(ray, load_planes(x, y, z), load_planes(3 - x, 5 - y, 7 - z), limit, keys[child]);
    });
}

WEFT_ROUTINE float clamp_ray_limit(float limit) { return get_min(max_float / 2, limit); }

/// The shear that takes a ray to the positive z axis, after permuting the axes.
struct ShearedRay {
    int axes[3];
    Point origin, shear;
};

WEFT_ROUTINE ShearedRay make_sheared_ray(const Point& origin, const Point& direction) {
    const Point size{get_abs(direction.x), get_abs(direction.y), get_abs(direction.z)};
    const int is_y = size.y > size.x, is_z = size.z > get_max(size.x, size.y);
    const int z = 2 * is_z + (is_y & ~is_z);
    const float o[] = {origin.x, origin.y, origin.z}, d[] = {direction.x, direction.y, direction.z};
    const int is_reversed = d[z] < 0;  // Exchanging x and y keeps the winding.
    const int x = (z + 1 + is_reversed) % 3, y = 3 - z - x;
    return {{x, y, z}, {o[x], o[y], o[z]}, {d[x] / d[z], d[y] / d[z], 1 / d[z]}};
}

template <class F>
WEFT_ROUTINE Triangle<F> shear_triangle(const ShearedRay& ray, const TriangleLeaf& leaf, int child) {
    const auto shear = [&](const Row* rows) {
        const F z = load<F>(rows[ray.axes[2]][child]) - ray.origin.z;
        return Vector<F>{load<F>(rows[ray.axes[0]][child]) - ray.origin.x - ray.shear.x * z,
                         load<F>(rows[ray.axes[1]][child]) - ray.origin.y - ray.shear.y * z, ray.shear.z * z};
    };
    return {shear(leaf.corners[0]), shear(leaf.corners[1]), shear(leaf.corners[2])};
}

/// Returns a bit for each triangle that the ray's line may cross. Rounding can make an edge function zero, but cannot
/// change its sign.
WEFT_ROUTINE unsigned find_candidates(const ShearedRay& ray, const TriangleLeaf& leaf) {
    return test_children([&](int child) {
        const auto [a, b, c] = shear_triangle<Lanes>(ray, leaf, child);
        const Lanes u = c.x * b.y - c.y * b.x, v = a.x * c.y - a.y * c.x, w = b.x * a.y - b.y * a.x;
        return (get_min(u, get_min(v, w)) >= 0.0F) | (get_max(u, get_max(v, w)) <= 0.0F);
    });
}

struct Intersection {
    float t, u, v;
    float sign;  ///< 1 for the front of the triangle, -1 for the back, and 0 for a miss.
};

/// Evaluates the edge functions with exact signs. With `is_exclusive`, a ray through an edge or a vertex hits as if it
/// were displaced infinitesimally, so that it crosses a surface there once.
WEFT_ROUTINE Intersection intersect(const ShearedRay& ray, const TriangleLeaf& leaf, int child, bool is_exclusive) {
    const Triangle<float> t = shear_triangle<float>(ray, leaf, child);
    int sides = 0;
    const auto evaluate_edge = [&](const Point& p, const Point& q) {
        const double area = double{p.x} * q.y - double{p.y} * q.x;
        const double side = area != 0 || !is_exclusive ? area : p.y != q.y ? q.y - p.y : p.x - q.x;
        sides |= static_cast<int>(side > 0) | static_cast<int>(side < 0) << 1;
        return area;
    };
    const double u = evaluate_edge(t.c, t.b), v = evaluate_edge(t.a, t.c), w = evaluate_edge(t.b, t.a);
    const double scale = 1 / (u + v + w);
    const auto distance = static_cast<float>((u * t.a.z + v * t.b.z + w * t.c.z) * scale);
    if (sides == 3 || !(distance >= 0 && distance <= max_float)) return {};
    return {distance, static_cast<float>(u * scale), static_cast<float>(v * scale), sides == 1 ? 1.0F : -1.0F};
}

struct RayInput {
    Address<const Tree> tree;
    int root;
    Point origin, direction;
    float limit;
};

struct RayHit {
    int face;  ///< -1 for a miss.
    Intersection intersection;
    Point normal;  ///< Not normalized.
};

WEFT_ROUTINE bool is_valid(const RayInput& in) {
    return is_finite(in.origin) && is_finite(in.direction) && in.limit > 0;
}

WEFT_ROUTINE RayHit find_closest_hit(const RayInput& in) {
    if (!is_valid(in)) return {-1};
    const Tree& tree = *get_pointer(in.tree);
    const BoxRay box_ray = make_box_ray(in.origin, in.direction);
    const ShearedRay ray = make_sheared_ray(in.origin, in.direction);
    float limit = clamp_ray_limit(in.limit);
    int position = -1;
    Intersection closest{};
    search_nearest_first(
        tree, get_range(tree, in.root), limit,
        [&](const Node& node, float* keys) { return test_node(box_ray, node, limit, keys); },
        [&](int index, unsigned children) {
            const TriangleLeaf& leaf = tree.triangles[index];
            for (children &= find_candidates(ray, leaf); children != 0; children &= children - 1) {
                const Intersection hit = intersect(ray, leaf, find_first_bit(children), false);
                if (hit.sign == 0 || hit.t >= limit) continue;
                closest = hit, limit = hit.t, position = 8 * index + find_first_bit(children);
            }
        });
    if (position < 0) return {-1};
    const Triangle<float> t = load_triangle(tree, position);
    return {tree.primitives[position], closest, cross(t.b - t.a, t.c - t.a)};
}

/// Counts the hits before `in.limit`, stopping at `max_count`.
WEFT_ROUTINE int count_hits_up_to(const RayInput& in, int max_count, bool is_exclusive) {
    if (!is_valid(in)) return 0;
    const Tree& tree = *get_pointer(in.tree);
    const BoxRay box_ray = make_box_ray(in.origin, in.direction);
    const ShearedRay ray = make_sheared_ray(in.origin, in.direction);
    const float limit = clamp_ray_limit(in.limit);
    const auto test = [&](int level, int index, unsigned children) {
        alignas(32) Row keys;
        return children & (level == 0 ? find_candidates(ray, tree.triangles[index])
                                      : test_node(box_ray, tree.nodes[tree.level_offsets[level] + index], limit, keys));
    };
    const Range range = get_range(tree, in.root);
    Cursor cursor;
    int count = 0;
    while (count < max_count) {
        const int position = find_next(range, cursor, test);
        if (position < 0) break;
        const Intersection hit = intersect(ray, tree.triangles[position >> 3], position & 7, is_exclusive);
        count += hit.sign != 0 && hit.t < limit;
    }
    return count;
}

WEFT_ROUTINE int find_any_hit(const RayInput& in) { return count_hits_up_to(in, 1, false); }
WEFT_ROUTINE int count_hits(const RayInput& in) { return count_hits_up_to(in, max_primitive_count, true); }

}  // namespace weft::routines
