"""The kernels that order the primitives of a BVH and refit it. runtime/geometry/tree.cpp launches them."""

CURVE_BITS = 16


@wp.func
def make_finite(center: wp.vec3):
    return wp.where(wp.isfinite(center), center, wp.vec3())


@wp.kernel
def compute_box_centers(
    lowers: wp.array[wp.vec3], uppers: wp.array[wp.vec3], centers: wp.array[wp.vec3], primitives: wp.array[int]
):
    i = wp.tid()
    primitives[i] = i
    centers[i] = make_finite(0.5 * lowers[i] + 0.5 * uppers[i])


@wp.kernel
def compute_triangle_centers(
    points: wp.array[wp.vec3], indices: wp.array[wp.vec3i], centers: wp.array[wp.vec3], primitives: wp.array[int]
):
    i = wp.tid()
    primitives[i] = i
    face = indices[i]
    require(wp.min(face) >= 0 and wp.max(face) < len(points), "a vertex index of the mesh is out of range")
    a, b, c = points[face[0]], points[face[1]], points[face[2]]
    centers[i] = make_finite(0.5 * wp.min(wp.min(a, b), c) + 0.5 * wp.max(wp.max(a, b), c))


@wp.kernel
def bound_centers(centers: wp.array[wp.vec3], lower: wp.array[wp.vec3], upper: wp.array[wp.vec3]):
    wp.atomic_min(lower, 0, centers[wp.tid()])
    wp.atomic_max(upper, 0, centers[wp.tid()])


@wp.kernel
def compute_curve_keys(
    centers: wp.array[wp.vec3], lower: wp.array[wp.vec3], upper: wp.array[wp.vec3], keys: wp.array[wp.uint64]
):
    """Computes each center's index along a Hilbert curve, by Skilling's method (2004)."""
    last_cell = (1 << CURVE_BITS) - 1
    scaled = (centers[wp.tid()] - lower[0]) / wp.max(upper[0] - lower[0]) * float(last_cell)
    cell = wp.min(wp.vec3i(scaled), wp.vec3i(last_cell))
    key, parity, bit = wp.uint64(0), 0, 1 << (CURVE_BITS - 1)
    while bit > 0:
        for axis in range(3):
            is_set = (cell[axis] & bit) != 0
            parity ^= int(is_set)
            key = key << wp.uint64(1) | wp.uint64(parity)
            exchanged = wp.where(is_set, 0, (cell[0] ^ cell[axis]) & (bit - 1))
            cell[axis] ^= exchanged
            cell[0] ^= wp.where(is_set, bit - 1, exchanged)
        bit >>= 1
    keys[wp.tid()] = key


@wp.kernel
def gather_groups(groups: wp.array[int], primitives: wp.array[int], sorted_groups: wp.array[int]):
    sorted_groups[wp.tid()] = groups[primitives[wp.tid()]]


@wp.kernel
def find_group_ends(sorted_groups: wp.array[int], group_ends: wp.array[int]):
    i = wp.tid()
    begin, end = i + 1, len(sorted_groups)
    while begin < end:
        middle = (begin + end) >> 1
        if sorted_groups[middle] == sorted_groups[i]:
            begin = middle + 1
        else:
            end = middle
    group_ends[i] = end


@wp.kernel
def refit_box_leaves(tree: wp.array[wp.uint8], lowers: wp.array[wp.vec3], uppers: wp.array[wp.vec3]):
    require(call_routine("refit_box_leaf", int, tree.ptr, wp.tid(), lowers.ptr, uppers.ptr) != 0, "cannot refit a leaf")


@wp.kernel
def refit_triangle_leaves(tree: wp.array[wp.uint8], points: wp.array[wp.vec3], indices: wp.array[wp.vec3i]):
    is_valid = call_routine("refit_triangle_leaf", int, tree.ptr, wp.tid(), points.ptr, indices.ptr, len(points)) != 0
    require(is_valid, "a vertex index of the mesh is out of range")


@wp.kernel
def refit_nodes(tree: wp.array[wp.uint8], level: int):
    require(call_routine("refit_node", int, tree.ptr, level, wp.tid()) != 0, "cannot refit a node")
