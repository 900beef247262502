#pragma once

#include "codegen/routines/device/traversal.h"

// Point queries on meshes: the closest and furthest points, the pseudonormal and the winding number.
namespace weft::routines {

template <class F>
WEFT_ROUTINE F get_squared_distance(const Box<F>& box, const Point& point) {
    const Vector<F> p = splat<F>(point), gap = get_max(get_max(box.lower - p, p - box.upper), Vector<F>{});
    return dot(gap, gap);
}

template <class F>
WEFT_ROUTINE F get_squared_distance(const Vector<F>& corner, const Point& point) {
    return dot(corner - point, corner - point);
}

/// A point on a triangle. `u` and `v` are the barycentric weights of its first two corners.
template <class F>
struct Projection {
    F squared_distance, u, v;
};

/// Whether the triangle's area is significant in relation to its edges. False for non-finite corners.
template <class F>
WEFT_ROUTINE auto has_area(const Triangle<F>& t) {
    const Vector<F> ab = t.b - t.a, bc = t.c - t.b, ac = t.c - t.a, normal = cross(ab, ac);
    const F threshold = 1e-6F * (dot(ab, ab) + dot(bc, bc) + dot(ac, ac));
    return dot(normal, normal) > threshold * threshold;
}

/// Finds the closest point without branches: the projection on the plane if it is inside, or else on the nearest edge.
template <class F>
WEFT_ROUTINE Projection<F> project_point(const Triangle<F>& t, const Point& point) {
    const F zero{}, one = splat<F>(1);
    const Vector<F> p = splat<F>(point), ab = t.b - t.a, bc = t.c - t.b, ac = t.c - t.a, ap = p - t.a;
    const auto project_on_edge = [&](const Vector<F>& offset, const Vector<F>& edge, F& fraction) {
        fraction = get_min(get_max(dot(offset, edge) / dot(edge, edge), zero), one);
        const Vector<F> gap = offset - edge * fraction;
        return dot(gap, gap);
    };
    F s;
    Projection<F> best{project_on_edge(ap, ab, s), one - s, s};
    const auto replace_if = [&](decltype(zero < one) condition, F squared_distance, F u, F v) {
        best = {condition ? squared_distance : best.squared_distance, condition ? u : best.u, condition ? v : best.v};
    };
    const F to_ac = project_on_edge(ap, ac, s);
    replace_if(to_ac < best.squared_distance, to_ac, one - s, zero);
    const F to_bc = project_on_edge(p - t.b, bc, s);
    replace_if(to_bc < best.squared_distance, to_bc, zero, one - s);

    const Vector<F> normal = cross(ab, ac), tangent = cross(normal, ap);
    const F scale = one / dot(normal, normal), height = dot(ap, normal);
    const F v = dot(tangent, ac) * scale, w = -dot(tangent, ab) * scale, u = one - v - w;
    replace_if((u > zero) & (v > zero) & (w > zero) & has_area(t), height * scale * height, u, v);
    return best;
}

struct PointInput {
    Address<const Tree> tree;
    Point point;
    float distance;
};

struct PointHit {
    int face;  ///< -1 if there is none.
    float u, v;
};

/// Returns the position of the triangle whose `get_triangle_key` is least and below `limit`, or -1.
template <class BoxKey, class TriangleKey>
WEFT_ROUTINE int find_least_key(const Tree& tree, float limit, const BoxKey& get_box_key,
                                const TriangleKey& get_triangle_key) {
    int position = -1;
    const auto test_node = [&](const Node& node, float* keys) {
        return test_boxes([&](int child) {
            const Lanes key = get_box_key(load_box<Lanes>(node, child));
            store(keys[child], key);
            return key < limit;
        });
    };
    search_nearest_first(tree, get_range(tree, -1), limit, test_node, [&](int index, unsigned children) {
        alignas(32) Row keys;
        children &= test_children([&](int child) {
            const Triangle<Lanes> triangle = load_triangle<Lanes>(tree.triangles[index], child);
            const Lanes key = get_triangle_key(triangle);
            store(keys[child], key);
            return (key < limit) & has_area(triangle);
        });
        for (; children != 0; children &= children - 1) {
            const int child = find_first_bit(children);
            position += (8 * index + child - position) & -static_cast<int>(keys[child] < limit);
            limit = get_min(keys[child], limit);
        }
    });
    return position;
}

WEFT_ROUTINE int find_closest_position(const PointInput& in) {
    if (!is_finite(in.point)) return -1;
    return find_least_key(
        *get_pointer(in.tree), in.distance * in.distance,
        [&](const Box<Lanes>& box) { return get_squared_distance(box, in.point); },
        [&](const Triangle<Lanes>& triangle) { return project_point(triangle, in.point).squared_distance; });
}

WEFT_ROUTINE PointHit find_closest_point(const PointInput& in) {
    const Tree& tree = *get_pointer(in.tree);
    const int position = find_closest_position(in);
    if (position < 0) return {-1, 0, 0};
    const Projection<float> closest = project_point(load_triangle(tree, position), in.point);
    return {tree.primitives[position], closest.u, closest.v};
}

/// The furthest point is a corner. Keys are negated squared distances.
WEFT_ROUTINE PointHit find_furthest_point(const PointInput& in) {
    if (!is_finite(in.point)) return {-1, 0, 0};
    const Tree& tree = *get_pointer(in.tree);
    const int position = find_least_key(
        tree, -in.distance * in.distance,
        [&](const Box<Lanes>& box) {
            const Vector<Lanes> p = splat<Lanes>(in.point), gap = get_max(p - box.lower, box.upper - p);
            return -dot(gap, gap);
        },
        [&](const Triangle<Lanes>& t) {
            return -get_max(get_max(get_squared_distance(t.a, in.point), get_squared_distance(t.b, in.point)),
                            get_squared_distance(t.c, in.point));
        });
    if (position < 0) return {-1, 0, 0};
    const Triangle<float> t = load_triangle(tree, position);
    const float a = get_squared_distance(t.a, in.point), b = get_squared_distance(t.b, in.point),
                c = get_squared_distance(t.c, in.point);
    return {tree.primitives[position], a >= b && a >= c ? 1.0F : 0.0F, b > a && b >= c ? 1.0F : 0.0F};
}

/// The angle-weighted sum of the normals of the triangles within `tolerance` of `point`, which is on the surface
/// (Baerentzen and Aanaes, 2005).
WEFT_ROUTINE Point compute_pseudonormal(const Tree& tree, const Point& point, float tolerance) {
    const float limit = tolerance * tolerance;
    const auto test = [&](int level, int index, unsigned children) {
        return children & test_children([&](int child) {
                   if (level > 0) {
                       const Node& node = tree.nodes[tree.level_offsets[level] + index];
                       return get_squared_distance(load_box<Lanes>(node, child), point) <= limit;
                   }
                   const Triangle<Lanes> triangle = load_triangle<Lanes>(tree.triangles[index], child);
                   return static_cast<decltype(Lanes{} < 0.0F)>(
                       (project_point(triangle, point).squared_distance <= limit) & has_area(triangle));
               });
    };
    const Range range = get_range(tree, -1);
    Cursor cursor;
    Point sum{};
    for (int position; (position = find_next(range, cursor, test)) >= 0;) {
        const Triangle<float> t = load_triangle(tree, position);
        const Point normal = cross(t.b - t.a, t.c - t.a);
        const float twice_area = get_length(normal);
        float angle = pi;
        const auto measure_corner = [&](const Point& corner, const Point& next, const Point& previous) {
            if (dot(corner - point, corner - point) > limit) return;
            angle = compute_atan2(twice_area, dot(next - corner, previous - corner));
        };
        measure_corner(t.a, t.b, t.c), measure_corner(t.b, t.c, t.a), measure_corner(t.c, t.a, t.b);
        sum = sum + normal * (angle / twice_area);
    }
    return sum;
}

struct SignedPointInput {
    PointInput query;
    float epsilon;  ///< The distance from an edge that counts as on it, relative to the triangle's mean edge length.
};

struct SignedPointHit {
    PointHit hit;
    float sign;
};

WEFT_ROUTINE SignedPointHit find_closest_point_with_sign(const SignedPointInput& in) {
    const Tree& tree = *get_pointer(in.query.tree);
    const int position = find_closest_position(in.query);
    if (position < 0) return {{-1, 0, 0}, 0};
    const Triangle<float> t = load_triangle(tree, position);
    const Projection<float> closest = project_point(t, in.query.point);
    const float w = 1 - closest.u - closest.v;
    const Point point = t.c + (t.a - t.c) * closest.u + (t.b - t.c) * closest.v;
    Point normal = cross(t.b - t.a, t.c - t.a);
    if (get_min(get_min(closest.u, closest.v), w) <= get_max(in.epsilon, 1e-6F)) {
        const float mean_edge = (get_length(t.b - t.a) + get_length(t.c - t.b) + get_length(t.a - t.c)) / 3;
        const float rounding_error = 3e-7F * (get_length(point) + mean_edge);
        normal = compute_pseudonormal(tree, point, get_max(in.epsilon * mean_edge, rounding_error));
    }
    const float sign = dot(normal, in.query.point - point) < 0 ? -1.0F : 1.0F;
    return {{tree.primitives[position], closest.u, closest.v}, sign};
}

/// The generalized winding number, in which a subtree further than `in.distance` times its radius counts as a dipole
/// (Barill et al., 2018).
WEFT_ROUTINE float compute_winding_number(const PointInput& in) {
    const Tree& tree = *get_pointer(in.tree);
    alignas(32) Row angles;
    float total = 0;
    const auto test = [&](int level, int index, unsigned children) {
        const unsigned near = test_children([&](int child) {
            if (level == 0) {
                const Triangle<Lanes> t = load_triangle<Lanes>(tree.triangles[index], child);
                const Vector<Lanes> a = t.a - in.point, b = t.b - in.point, c = t.c - in.point;
                const Lanes la = get_length(a), lb = get_length(b), lc = get_length(c);
                const Lanes x = la * lb * lc + dot(a, b) * lc + dot(b, c) * la + dot(c, a) * lb;
                store(angles[child], 2.0F * compute_atan2(dot(a, cross(t.b - t.a, t.c - t.a)), x));
                return decltype(x < x){};
            }
            const Dipoles& dipoles = tree.dipoles[tree.level_offsets[level] + index];
            const Vector<Lanes> offset = load_vector<Lanes>(dipoles.center, child) - in.point;
            const Lanes distance = get_length(offset);
            store(angles[child],
                  dot(offset, load_vector<Lanes>(dipoles.normal, child)) / (distance * distance * distance));
            return distance <= get_max(in.distance, 1.0F) * load<Lanes>(dipoles.radius[child]);
        });
        for (unsigned far = children & ~near; far != 0; far &= far - 1) {
            const float angle = angles[find_first_bit(far)];
            total += get_abs(angle) <= max_float ? angle : 0;
        }
        return children & near;
    };
    const Range range = get_range(tree, -1);
    Cursor cursor;
    find_next(range, cursor, test);
    return total / (4 * pi);
}

}  // namespace weft::routines
