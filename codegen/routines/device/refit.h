#pragma once

#include "codegen/routines/device/traversal.h"

// Bottom-up refitting. One launch handles one level, and each of its threads summarizes one node in its parent.
// These routines write to the tree. Their kernels assert that they return 1, which keeps the calls from being removed.
namespace weft::routines {

WEFT_ROUTINE void store_point(Row* rows, int child, const Point& p) {
    rows[0][child] = p.x, rows[1][child] = p.y, rows[2][child] = p.z;
}

/// Stores the union of the boxes `get_box(child)` of node `index` of `level` in its parent, ignoring NaN bounds.
template <class GetBox>
WEFT_ROUTINE Box<float> store_union(const Tree& tree, int level, int index, int child_count, const GetBox& get_box) {
    Box<float> all{{max_float, max_float, max_float}, {-max_float, -max_float, -max_float}};
    for (int child = 0; child < child_count; ++child) {
        const Box<float> box = get_box(child);
        all = {get_min(box.lower, all.lower), get_max(box.upper, all.upper)};
    }
    Node& parent = tree.nodes[tree.level_offsets[level + 1] + (index >> 3)];
    store_point(parent.bounds, index & 7, all.lower);
    store_point(parent.bounds + 3, index & 7, all.upper);
    return all;
}

struct Dipole {
    Point center, normal;
    float area;
};

/// Stores the sum of the dipoles `get_dipole(child)` of the node in its parent. `box` bounds the node.
template <class GetDipole>
WEFT_ROUTINE void store_dipole_sum(const Tree& tree, int level, int index, int child_count, const Box<float>& box,
                                   const GetDipole& get_dipole) {
    Dipole sum{};
    for (int child = 0; child < child_count; ++child) {
        const Dipole dipole = get_dipole(child);
        if (!(dipole.area > 0 && dipole.area <= max_float)) continue;
        sum = {sum.center + dipole.center * dipole.area, sum.normal + dipole.normal, sum.area + dipole.area};
    }
    const Point center = sum.area > 0 ? sum.center * (1 / sum.area) : box.lower;
    Dipoles& parent = tree.dipoles[tree.level_offsets[level + 1] + (index >> 3)];
    store_point(parent.center, index & 7, center);
    store_point(parent.normal, index & 7, sum.normal);
    parent.radius[index & 7] = get_length(get_max(center - box.lower, box.upper - center));
    parent.area[index & 7] = sum.area;
}

WEFT_ROUTINE int count_children(const Tree& tree, int level, int index) {
    return get_min(((tree.count - 1) >> 3 * level) + 1 - 8 * index, int{branching_factor});
}

struct NodeInput {
    Address<const Tree> tree;
    int level, index;
};

/// The node must have a parent.
WEFT_ROUTINE int refit_node(const NodeInput& in) {
    const Tree& tree = *get_pointer(in.tree);
    const int offset = tree.level_offsets[in.level] + in.index, count = count_children(tree, in.level, in.index);
    const Box<float> box = store_union(tree, in.level, in.index, count,
                                       [&](int child) { return load_box<float>(tree.nodes[offset], child); });
    if (!tree.dipoles) return 1;
    const Dipoles& dipoles = tree.dipoles[offset];
    store_dipole_sum(tree, in.level, in.index, count, box, [&](int child) {
        return Dipole{load_vector<float>(dipoles.center, child), load_vector<float>(dipoles.normal, child),
                      dipoles.area[child]};
    });
    return 1;
}

struct BoxLeafInput {
    Address<const Tree> tree;
    int index;
    Address<const Point> lowers, uppers;
};

WEFT_ROUTINE int refit_box_leaf(const BoxLeafInput& in) {
    const Tree& tree = *get_pointer(in.tree);
    Node& leaf = tree.nodes[in.index];
    for (int child = 0; child < count_children(tree, 0, in.index); ++child) {
        const int primitive = tree.primitives[8 * in.index + child];
        store_point(leaf.bounds, child, get_pointer(in.lowers)[primitive]);
        store_point(leaf.bounds + 3, child, get_pointer(in.uppers)[primitive]);
    }
    return tree.root_level > 0 ? refit_node({in.tree, 0, in.index}) : 1;
}

struct TriangleLeafInput {
    Address<const Tree> tree;
    int index;
    Address<const Point> points;
    Address<const unsigned> indices;
    unsigned point_count;
};

/// Returns 0 if a vertex index is out of range.
WEFT_ROUTINE int refit_triangle_leaf(const TriangleLeafInput& in) {
    const Tree& tree = *get_pointer(in.tree);
    TriangleLeaf& leaf = tree.triangles[in.index];
    const int count = count_children(tree, 0, in.index);
    for (int child = 0; child < count; ++child) {
        const unsigned* vertices = get_pointer(in.indices) + 3 * tree.primitives[8 * in.index + child];
        for (int corner = 0; corner < 3; ++corner) {
            if (vertices[corner] >= in.point_count) return 0;
            store_point(leaf.corners[corner], child, get_pointer(in.points)[vertices[corner]]);
        }
    }
    if (tree.root_level == 0) return 1;
    const Box<float> box =
        store_union(tree, 0, in.index, count, [&](int child) { return get_bounds(load_triangle<float>(leaf, child)); });
    if (!tree.dipoles) return 1;
    store_dipole_sum(tree, 0, in.index, count, box, [&](int child) {
        const Triangle<float> t = load_triangle<float>(leaf, child);
        const Point normal = cross(t.b - t.a, t.c - t.a) * 0.5F;
        return Dipole{(t.a + t.b + t.c) * (1.0F / 3), normal, get_length(normal)};
    });
    return 1;
}

}  // namespace weft::routines
