"""Builds the tree of a NanoVDB grid from points, by sorting them and numbering the distinct nodes with a scan.

Offsets count 32-bit words from the start of the grid. Vectors of counts and offsets are indexed by level.
"""

from typing import Any

LEAF, LOWER, UPPER, VOXEL = range(4)

WORLD_BOUNDS = 140
VALUE_COUNT = 164
TREE_NODE_COUNTS = 176
TREE_VOXEL_COUNT = 182
ROOT_TILE_COUNT = 6
CHILD_MASKS = wp.vec3i(0, 136, 1032)
LEAF_VALUE_MASK = 4
LEAF_FIRST_INDEX = 20
LEAF_PREFIX_SUMS = 22
LEAF_HAS_BOUNDS = 2
INT_MAX = 2**31 - 1
INT_MIN = -(2**31)

# The root key of a point that is ignored, which sorts after all others.
IGNORED = wp.uint64(1 << 60)


@wp.struct
class Tree:
    words: wp.array[int]
    root: int
    root_tiles: int
    root_tile_size: int
    first_nodes: wp.vec3i
    node_sizes: wp.vec3i
    tables: wp.vec3i
    table_stride: int
    capacities: wp.vec4i
    voxels_per_point: int
    is_index: bool


@wp.func
def pack_bits(voxel: wp.vec3i, shift: int, bits: int):
    mask = (1 << bits) - 1
    x = wp.uint64((voxel.x >> shift) & mask) << wp.uint64(2 * bits)
    return x | wp.uint64((voxel.y >> shift) & mask) << wp.uint64(bits) | wp.uint64((voxel.z >> shift) & mask)


@wp.func
def unpack_bits(key: wp.uint64, shift: int, bits: int):
    mask = wp.uint64((1 << bits) - 1)
    x = int((key >> wp.uint64(2 * bits)) & mask)
    return wp.vec3i(x << shift, int((key >> wp.uint64(bits)) & mask) << shift, int(key & mask) << shift)


@wp.func
def to_voxel(point: wp.vec3i, inverse: wp.mat33, translation: wp.vec3):
    return point


@wp.func
def to_voxel(point: wp.vec3, inverse: wp.mat33, translation: wp.vec3):
    uvw = inverse * (point - translation) + wp.vec3(0.5)
    return wp.vec3i(int(wp.floor(uvw.x)), int(wp.floor(uvw.y)), int(wp.floor(uvw.z)))


@wp.kernel
def compute_keys(
    points: wp.array[Any],
    mask: wp.array[int],
    inverse: wp.mat33,
    translation: wp.vec3,
    is_by_tiles: bool,
    root_keys: wp.array[wp.uint64],
    paths: wp.array[wp.uint64],
):
    """A root key orders the upper nodes by signed coordinates. A path has a voxel's index at each level below."""
    index = wp.tid()
    if index >= len(points) or (len(mask) > 0 and mask[index] == 0):
        root_keys[index] = IGNORED
        return
    voxel = to_voxel(points[index], inverse, translation)
    root_keys[index] = pack_bits(voxel + wp.vec3i(INT_MIN), 12, 20)
    in_leaf = wp.where(is_by_tiles, wp.uint64(0), pack_bits(voxel, 0, 3))
    paths[index] = pack_bits(voxel, 7, 5) << 21 | pack_bits(voxel, 3, 4) << 9 | in_leaf


@wp.kernel
def mark_nodes(root_keys: wp.array[wp.uint64], paths: wp.array[wp.uint64], is_first: wp.array[wp.vec4i]):
    """Marks the levels at which each sorted point is the first of its node."""
    index = wp.tid()
    if root_keys[index] != IGNORED:
        is_new_upper = index == 0 or root_keys[index] != root_keys[index - 1]
        change = ~wp.uint64(0) if is_new_upper else paths[index] ^ paths[index - 1]
        is_first[index] = wp.vec4i(int(change >> 9 != 0), int(change >> 21 != 0), int(is_new_upper), int(change != 0))


@wp.func
def get_node(tree: Tree, level: int, numbers: wp.vec4i):
    return tree.first_nodes[level] + (numbers[level] - 1) * tree.node_sizes[level]


@wp.kernel
def begin_tree(tree: Tree, numbers: wp.array[wp.vec4i], status: wp.array[wp.uint32]):
    """`numbers` has the number of each point's node at each level, from 1."""
    counts = numbers[len(numbers) - 1]
    overflow = int(0)
    for level in range(4):
        overflow |= int(counts[level] > tree.capacities[level]) << level
    if len(status) > 0:
        status[0] = wp.uint32(overflow)
    if overflow != 0:
        counts = wp.vec4i()
    for index in range(3):
        tree.words[TREE_NODE_COUNTS + index] = counts[index]
        tree.words[tree.root + index] = INT_MAX
        tree.words[tree.root + 3 + index] = INT_MIN
    tree.words[tree.root + ROOT_TILE_COUNT] = counts[UPPER]
    tree.words[TREE_VOXEL_COUNT] = counts[VOXEL] * tree.voxels_per_point
    if tree.is_index:
        tree.words[VALUE_COUNT] = counts[VOXEL] * tree.voxels_per_point + 1


@wp.kernel
def clear_nodes(tree: Tree, level: int, empty_node: wp.array[int], lane_count: int):
    node, lane = wp.tid()
    if node < tree.words[TREE_NODE_COUNTS + level]:
        first = tree.first_nodes[level] + node * len(empty_node)
        for offset in range(0, len(empty_node), lane_count):
            if offset + lane < len(empty_node):
                tree.words[first + offset + lane] = empty_node[offset + lane]


@wp.func
def get_previous(tree: Tree, numbers: wp.array[wp.vec4i], index: int):
    """Returns the numbers of the previous point. After an overflow, no point differs from its predecessor."""
    if tree.words[TREE_NODE_COUNTS] == 0:
        return numbers[index]
    return numbers[index - 1] if index > 0 else wp.vec4i()


@wp.func
def link_child(tree: Tree, level: int, numbers: wp.vec4i, index: int):
    parent = get_node(tree, level, numbers)
    entry = parent + tree.tables[level] + index * tree.table_stride
    tree.words[entry] = 4 * (get_node(tree, level - 1, numbers) - parent)
    tree.words[entry + 1] = 0
    wp.atomic_or(tree.words, parent + CHILD_MASKS[level] + (index >> 5), 1 << (index & 31))


@wp.kernel
def link_nodes(tree: Tree, root_keys: wp.array[wp.uint64], paths: wp.array[wp.uint64], numbers: wp.array[wp.vec4i]):
    index = wp.tid()
    own = numbers[index]
    previous = get_previous(tree, numbers, index)
    if own[VOXEL] == previous[VOXEL]:
        return
    path = paths[index]
    origin = unpack_bits(root_keys[index], 12, 20) + wp.vec3i(INT_MIN)
    leaf = get_node(tree, LEAF, own)
    if own[UPPER] != previous[UPPER]:
        tile = tree.root_tiles + (own[UPPER] - 1) * tree.root_tile_size
        y = (origin.y >> 12) & 0xFFFFF
        tree.words[tile] = y << 21 | ((origin.z >> 12) & 0xFFFFF)
        tree.words[tile + 1] = ((origin.x >> 12) & 0xFFFFF) << 10 | y >> 11
        tree.words[tile + 2] = 4 * (get_node(tree, UPPER, own) - tree.root)
    if own[LOWER] != previous[LOWER]:
        link_child(tree, UPPER, own, int(path >> 21))
    if own[LEAF] != previous[LEAF]:
        link_child(tree, LOWER, own, int((path >> 9) & 4095))
        origin += unpack_bits(path >> 21, 7, 5) + unpack_bits(path >> 9, 3, 4)
        for axis in range(3):
            tree.words[leaf + axis] = origin[axis]
        if tree.is_index:
            tree.words[leaf + LEAF_FIRST_INDEX] = previous[VOXEL] * tree.voxels_per_point + 1
    offset = int(path & 511)
    wp.atomic_or(tree.words, leaf + LEAF_VALUE_MASK + (offset >> 5), 1 << (offset & 31))


@wp.func
def get_bit_range(bits: int):
    """Returns the positions of the lowest and the highest set bit of a nonzero byte."""
    bits_below = (bits & -bits) - 1
    bits |= bits >> 1
    bits |= bits >> 2
    return wp.vec2i(wp.bit_count(bits_below), wp.bit_count(bits | bits >> 4) - 1)


@wp.kernel
def finish_leaves(tree: Tree, numbers: wp.array[wp.vec4i]):
    """Computes each leaf's prefix sums and bounds, and extends the bounds of its ancestors."""
    own = numbers[wp.tid()]
    if own[LEAF] == get_previous(tree, numbers, wp.tid())[LEAF]:
        return
    leaf = get_node(tree, LEAF, own)
    occupied = wp.vec3i()
    prefix_sums = wp.uint64(0)
    count = int(0)
    for row in range(64):
        bits = (tree.words[leaf + LEAF_VALUE_MASK + (row >> 2)] >> (8 * (row & 3))) & 255
        count += wp.bit_count(bits)
        if (row & 7) == 7 and row < 63:
            prefix_sums |= wp.uint64(count) << wp.uint64(9 * (row >> 3))
        if bits != 0:
            occupied = wp.vec3i(occupied.x | 1 << (row >> 3), occupied.y | 1 << (row & 7), occupied.z | bits)
    if tree.voxels_per_point == 1:
        tree.words[leaf + LEAF_PREFIX_SUMS] = wp.cast(prefix_sums, wp.vec2i).x
        tree.words[leaf + LEAF_PREFIX_SUMS + 1] = wp.cast(prefix_sums, wp.vec2i).y

    extents = int(LEAF_HAS_BOUNDS << 24)
    for axis in range(3):
        bounds = get_bit_range(occupied[axis]) + wp.vec2i(tree.words[leaf + axis])
        tree.words[leaf + axis] = bounds.x
        extents |= (bounds.y - bounds.x) << (8 * axis)
        for level in range(LOWER, UPPER + 2):
            ancestor = tree.root if level > UPPER else get_node(tree, wp.min(level, UPPER), own)
            wp.atomic_min(tree.words, ancestor + axis, bounds.x)
            wp.atomic_max(tree.words, ancestor + 3 + axis, bounds.y)
    tree.words[leaf + 3] = extents


@wp.kernel
def write_world_bounds(tree: Tree, matrix: wp.mat33d, translation: wp.vec3d):
    axis = wp.tid()
    bounds = wp.vec2d(translation[axis])
    if tree.words[TREE_NODE_COUNTS] > 0:
        for other in range(3):
            low = matrix[axis, other] * wp.float64(tree.words[tree.root + other])
            high = matrix[axis, other] * (wp.float64(tree.words[tree.root + 3 + other]) + 1.0)
            bounds += wp.vec2d(wp.min(low, high), wp.max(low, high))
    for index in range(4):
        tree.words[WORLD_BOUNDS + 6 * (index >> 1) + 2 * axis + (index & 1)] = wp.cast(bounds, wp.vec4i)[index]


@wp.func
def get_leaf_origin(words: wp.array[int], leaf: int):
    return wp.vec3i(words[leaf] & -8, words[leaf + 1] & -8, words[leaf + 2] & -8)


@wp.kernel
def write_tiles(words: wp.array[int], first_leaf: int, leaf_size: int, tiles: wp.array[wp.vec3i]):
    leaf = wp.tid()
    if leaf < words[TREE_NODE_COUNTS]:
        tiles[leaf] = get_leaf_origin(words, first_leaf + leaf * leaf_size)


@wp.kernel
def write_voxels(words: wp.array[int], first_leaf: int, leaf_size: int, id: wp.uint64, voxels: wp.array[wp.vec3i]):
    leaf, offset = wp.tid()
    if leaf < words[TREE_NODE_COUNTS]:
        voxel = get_leaf_origin(words, first_leaf + leaf * leaf_size) + unpack_bits(wp.uint64(offset), 0, 3)
        index = wp.volume_lookup_index(id, voxel.x, voxel.y, voxel.z)
        if 0 <= index < len(voxels):
            voxels[index] = voxel


@wp.kernel
def copy_from_dense(id: wp.uint64, values: wp.array3d[Any]):
    i, j, k = wp.tid()
    wp.volume_store(id, i, j, k, values[i, j, k])


@wp.kernel
def copy_to_dense(id: wp.uint64, origin: wp.vec3i, values: wp.array3d[Any]):
    i, j, k = wp.tid()
    values[i, j, k] = wp.volume_lookup(id, origin.x + i, origin.y + j, origin.z + k, dtype=values.dtype)
