#pragma once

#include "codegen/routines/device/points.h"
#include "codegen/routines/device/rays.h"

// The iterators over the primitives that overlap a box, a sphere or a capsule. Each call resumes a `Cursor`.
namespace weft::routines {

/// A `Cursor` in 32-bit words. `position` is -1 before the first call.
struct CursorWords {
    int position;
    unsigned leaf_hits, pending_low, pending_high;
};

struct OverlapInput {
    Address<const Tree> tree;
    int root;
    CursorWords cursor;
    Point first, second;  ///< The corners of a box; or a center; or an origin and a direction.
    float radius, limit;
};

struct OverlapResult {
    int primitive;  ///< -1 once the query is exhausted.
    CursorWords cursor;
};

/// With `retests_leaf`, the hits that remain in the cursor's leaf are tested again, because the query may have shrunk.
template <class TestBox, class TestTriangle>
WEFT_ROUTINE OverlapResult find_next_overlap(const OverlapInput& in, bool retests_leaf, const TestBox& test_box,
                                             const TestTriangle& test_triangle) {
    const Tree& tree = *get_pointer(in.tree);
    const auto test = [&](int level, int index, unsigned children) {
        if (level == 0 && tree.triangles) {
            const TriangleLeaf& leaf = tree.triangles[index];
            return children &
                   test_children([&](int child) { return test_triangle(load_triangle<Lanes>(leaf, child)); });
        }
        const Node& node = tree.nodes[tree.level_offsets[level] + index];
        children &= test_boxes([&](int child) { return test_box(load_box<Lanes>(node, child)); });
        for (unsigned rest = level == 1 ? children : 0; rest != 0; rest &= rest - 1) {
            const int leaf = 8 * index + find_first_bit(rest);
            tree.triangles ? prefetch(tree.triangles[leaf]) : prefetch(tree.nodes[leaf]);
            prefetch(tree.primitives[8 * leaf]);
        }
        return children;
    };
    const Range range = get_range(tree, in.root);
    const CursorWords& words = in.cursor;
    Cursor cursor{words.position, words.leaf_hits,
                  static_cast<unsigned long long>(words.pending_high) << 32 | words.pending_low};
    if (retests_leaf && cursor.leaf_hits != 0) cursor.leaf_hits = test(0, cursor.position >> 3, cursor.leaf_hits);
    const int position = find_next(range, cursor, test);
    return {position < 0 ? -1 : tree.primitives[position],
            {cursor.position, cursor.leaf_hits, static_cast<unsigned>(cursor.pending),
             static_cast<unsigned>(cursor.pending >> 32)}};
}

/// Represents each triangle by its box.
template <class TestBox>
WEFT_ROUTINE OverlapResult find_next_overlap(const OverlapInput& in, bool retests_leaf, const TestBox& test_box) {
    return find_next_overlap(in, retests_leaf, test_box,
                             [&](const Triangle<Lanes>& triangle) { return test_box(get_bounds(triangle)); });
}

WEFT_ROUTINE OverlapResult find_next_in_box(const OverlapInput& in) {
    return find_next_overlap(in, false, [&](const Box<Lanes>& box) {
        const Point &lower = in.first, &upper = in.second;
        return (box.lower.x <= upper.x) & (box.lower.y <= upper.y) & (box.lower.z <= upper.z) &
               (box.upper.x >= lower.x) & (box.upper.y >= lower.y) & (box.upper.z >= lower.z);
    });
}

/// False for a box that is empty or has NaN bounds.
WEFT_ROUTINE auto is_nonempty(const Box<Lanes>& box) {
    return (box.lower.x <= box.upper.x) & (box.lower.y <= box.upper.y) & (box.lower.z <= box.upper.z);
}

WEFT_ROUTINE auto test_sphere(const OverlapInput& in, const Box<Lanes>& box) {
    return (get_squared_distance(box, in.first) <= in.radius * in.radius) & is_nonempty(box);
}

WEFT_ROUTINE OverlapResult find_next_in_sphere(const OverlapInput& in) {
    if (!is_finite(in.first)) return {-1, in.cursor};
    return find_next_overlap(in, false, [&](const Box<Lanes>& box) { return test_sphere(in, box); });
}

WEFT_ROUTINE OverlapResult find_next_triangle_in_sphere(const OverlapInput& in) {
    if (!is_finite(in.first)) return {-1, in.cursor};
    return find_next_overlap(
        in, false, [&](const Box<Lanes>& box) { return test_sphere(in, box); },
        [&](const Triangle<Lanes>& t) { return project_point(t, in.first).squared_distance <= in.radius * in.radius; });
}

/// Tests a ray against boxes that are enlarged by `in.radius`.
WEFT_ROUTINE OverlapResult find_next_on_ray(const OverlapInput& in) {
    if (!is_finite(in.first) || !is_finite(in.second) || !(in.limit >= 0)) return {-1, in.cursor};
    const BoxRay ray = make_box_ray(in.first, in.second);
    const Point margin{in.radius, in.radius, in.radius};
    return find_next_overlap(in, true, [&](const Box<Lanes>& box) {
        const Vector<Lanes> lower = box.lower - margin - ray.origin, upper = box.upper + margin - ray.origin;
        const auto choose = [&](const Vector<Lanes>& forward, const Vector<Lanes>& backward) {
            return Vector<Lanes>{ray.inverse.x < 0 ? backward.x : forward.x, ray.inverse.y < 0 ? backward.y : forward.y,
                                 ray.inverse.z < 0 ? backward.z : forward.z};
        };
        alignas(32) Row keys;
        return test_slabs(ray, choose(lower, upper), choose(upper, lower), clamp_ray_limit(in.limit), keys[0]) &
               is_nonempty(box);
    });
}

}  // namespace weft::routines
