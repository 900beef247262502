#pragma once

#include "codegen/routines/device/lanes.h"
#include "codegen/routines/device/tree.h"

// The two traversals of a `Tree`: depth-first without a stack, and nearest-first with one.
namespace weft::routines {

/// A pointer among the 32-bit operands of a routine.
template <class T>
struct Address {
    unsigned low, high;
};

template <class T>
WEFT_ROUTINE T* get_pointer(Address<T> address) {
    return reinterpret_cast<T*>(static_cast<unsigned long long>(address.high) << 32 | address.low);  // NOLINT
}

template <class F>
struct Box {
    Vector<F> lower, upper;
};

template <class F>
struct Triangle {
    Vector<F> a, b, c;
};

template <class F>
WEFT_ROUTINE Vector<F> load_vector(const Row* rows, int child) {
    return {load<F>(rows[0][child]), load<F>(rows[1][child]), load<F>(rows[2][child])};
}

template <class F>
WEFT_ROUTINE Box<F> load_box(const Node& node, int child) {
    return {load_vector<F>(node.bounds, child), load_vector<F>(node.bounds + 3, child)};
}

template <class F>
WEFT_ROUTINE Triangle<F> load_triangle(const TriangleLeaf& leaf, int child) {
    return {load_vector<F>(leaf.corners[0], child), load_vector<F>(leaf.corners[1], child),
            load_vector<F>(leaf.corners[2], child)};
}

WEFT_ROUTINE Triangle<float> load_triangle(const Tree& tree, int position) {
    return load_triangle<float>(tree.triangles[position >> 3], position & 7);
}

template <class F>
WEFT_ROUTINE Box<F> get_bounds(const Triangle<F>& t) {
    return {get_min(get_min(t.a, t.b), t.c), get_max(get_max(t.a, t.b), t.c)};
}

/// Calls `test(child)` for the first child of each group of lanes, and returns one bit for each child.
template <class Test>
WEFT_ROUTINE unsigned test_boxes(const Test& test) {
    unsigned bits = 0;
    for (int child = 0; child < branching_factor; child += lane_count) bits |= get_bits(test(child)) << child;
    return bits;
}

/// Like `test_boxes`, for a long test. NVRTC takes many seconds to compile such a loop if it unrolls it.
template <class Test>
WEFT_ROUTINE unsigned test_children(const Test& test) {
    unsigned bits = 0;
#ifdef __CUDACC__
#pragma unroll 1
#endif
    for (int child = 0; child < branching_factor; child += lane_count) bits |= get_bits(test(child)) << child;
    return bits;
}

/// The positions from `first` to `last` inclusive, and the level of their lowest common ancestor.
struct Range {
    int first, last, level;
};

/// `root` is the first position of a group, or negative for the whole tree.
WEFT_ROUTINE Range get_range(const Tree& tree, int root) {
    if (root < 0 || !tree.group_ends) return {0, tree.count - 1, tree.root_level};
    Range range{root, tree.group_ends[root] - 1, 0};
    while ((range.first ^ range.last) >> 3 * (range.level + 1) != 0) ++range.level;
    return range;
}

/// Returns one bit for each child of node `index` of `level` that has a position in `range`.
WEFT_ROUTINE unsigned get_children_in_range(const Range& range, int level, int index) {
    const int first = (range.first >> 3 * level) - 8 * index, last = (range.last >> 3 * level) - 8 * index;
    return ((2U << get_min(last, 7)) - 1) & (~0U << get_max(first, 0));
}

/// The whole state of a depth-first traversal, which can therefore be suspended.
struct Cursor {
    int position = -1;               ///< In the node that was tested last; -1 before the traversal begins.
    unsigned leaf_hits = 0;          ///< The primitives of that leaf that have yet to be reported.
    unsigned long long pending = 0;  ///< A byte for each level from 1: the children that have yet to be entered.
};

/// Returns the position of the next primitive that matches a query, or -1. `test(level, index, children)` returns the
/// subset of the bits of `children` that match.
template <class Test>
WEFT_ROUTINE int find_next(const Range& range, Cursor& cursor, const Test& test) {
    while (cursor.leaf_hits == 0) {
        int level = range.level;
        if (cursor.pending != 0) {
            const int bit = find_first_bit(cursor.pending), shift = 3 * ((bit >> 3) + 1);
            level = bit >> 3;
            cursor.pending &= cursor.pending - 1;
            cursor.position = ((cursor.position >> shift & ~7) | (bit & 7)) << shift;
        } else if (cursor.position < 0 && range.first <= range.last) {
            cursor.position = range.first;
        } else {
            return -1;
        }
        const int index = cursor.position >> 3 * (level + 1);
        const unsigned long long hits = test(level, index, get_children_in_range(range, level, index));
        cursor.leaf_hits = level == 0 ? hits : 0;
        cursor.pending |= level == 0 ? 0 : hits << 8 * (level - 1);
    }
    const int child = find_first_bit(cursor.leaf_hits);
    cursor.leaf_hits &= cursor.leaf_hits - 1;
    return (cursor.position & ~7) | child;
}

/// Visits the leaves of a mesh in order of increasing key, skipping the subtrees whose key exceeds `limit`.
/// `test_node(node, keys)` stores a lower bound of the key of each child, and returns a bit for each that may match.
/// `visit_leaf(index, children)` may reduce `limit`.
template <class TestNode, class VisitLeaf>
WEFT_ROUTINE void search_nearest_first(const Tree& tree, const Range& range, const float& limit,
                                       const TestNode& test_node, const VisitLeaf& visit_leaf) {
    struct Entry {
        float key;
        int node;  // index << 4 | level
    };
    Entry stack[(branching_factor - 1) * max_level + 1];
    int size = 0, level = range.level, index = range.first >> 3 * (level + 1);
    if (range.last < range.first) return;
    for (;;) {
        unsigned children = get_children_in_range(range, level, index);
        if (level == 0) {
            prefetch(tree.primitives[8 * index]);
            visit_leaf(index, children);
        } else {
            alignas(32) Row keys;
            children &= test_node(tree.nodes[tree.level_offsets[level] + index], keys);
            --level, index *= branching_factor;
            if (children != 0) {
                int nearest = find_first_bit(children);
                const int base = size;
                while ((children &= children - 1) != 0) {
                    const int other = find_first_bit(children);
                    const int exchange = (nearest ^ other) & -static_cast<int>(keys[other] < keys[nearest]);
                    const int deferred = other ^ exchange;
                    nearest ^= exchange;
                    if (level == 0) prefetch(tree.triangles[index + deferred]);
                    int slot = size++;
                    for (; slot > base && stack[slot - 1].key < keys[deferred]; --slot) stack[slot] = stack[slot - 1];
                    stack[slot] = {keys[deferred], (index + deferred) << 4 | level};
                }
                index += nearest;
                continue;
            }
        }
        do {
            if (size == 0) return;
        } while (stack[--size].key > limit);
        level = stack[size].node & 15, index = stack[size].node >> 4;
    }
}

}  // namespace weft::routines
