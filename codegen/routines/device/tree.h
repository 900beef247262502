#pragma once

// The memory layout of a bounding volume hierarchy: a complete 8-ary tree over primitives in a spatial order.
// A primitive's index in that order is its *position*. Node `index` of `level` covers the positions from
// `index << 3 * (level + 1)`, so the tree has no child pointers, and its depth is logarithmic for any input.
namespace weft::routines {

constexpr int branching_factor = 8;
/// The pending children of all levels above the leaves fit in 64 bits.
constexpr int max_level = 8;
constexpr int max_primitive_count = 1 << 3 * (max_level + 1);

/// One coordinate of each child of a node.
using Row = float[branching_factor];

/// The children's boxes: the lower x, y and z, then the upper.
struct alignas(32) Node {
    Row bounds[6];
};

/// Replaces `Node` at level 0 of a mesh. Indexed by corner, then axis.
struct alignas(32) TriangleLeaf {
    Row corners[3][3];
};

/// The far-field approximation of each child's solid angle. `normal` is the sum of area-weighted normals.
struct alignas(32) Dipoles {
    Row center[3], normal[3], radius, area;
};

struct Tree {
    Node* nodes;
    TriangleLeaf* triangles;  ///< Null unless the tree is a mesh's.
    Dipoles* dipoles;         ///< One for each node; null unless winding numbers are supported.
    const int* primitives;    ///< The caller's index of the primitive at each position.
    const int* group_ends;    ///< The end of the group at each position; null if there are no groups.
    int count;
    int root_level;
    int level_offsets[max_level + 1];  ///< The index in `nodes` of each level's first node.
};

}  // namespace weft::routines
