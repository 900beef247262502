"""Iterators over the primitives of a BVH that overlap a box, a ray or a sphere.

A query holds the id of its BVH, its `_shape` with the parameters `_first`, `_second` and `_radius`, and the `_cursor`
of a suspended traversal. codegen/routines/device/overlaps.h has the traversal.
"""

BOX, RAY, SPHERE, SPHERE_AND_TRIANGLES = 0, 1, 2, 3
SNIPPET_ROOT = 0x7FFFFFFF  # As in mesh.py.


@wp.struct
class BvhData:
    tree: wp.uint64
    count: int
    groups: wp.array[int]  # Sorted; empty if there are no groups.


@wp.struct
class Overlap:
    primitive: int
    cursor: wp.vec4i


@wp.func
def begin_query(dtype: Any, id: wp.uint64, shape: int, first: wp.vec3, second: wp.vec3, radius: float, root: int):
    bvh = lookup_object(id, "Bvh", BvhData)
    if root == SNIPPET_ROOT:
        root = -1
    require(root < wp.max(bvh.count, 1), "invalid root: expected -1 or the root of a group of this BVH")
    return dtype(id, shape, root, first, second, wp.max(radius, 0.0), wp.vec4i(-1, 0, 0, 0), True)


@wp.func
def find_next(query: Any, cursor: wp.vec4i, limit: float):
    tree = lookup_object(query._bvh, "Bvh", BvhData).tree
    operands = (tree, query._root, cursor, query._first, query._second, query._radius, limit)
    found = Overlap()
    if query._shape == BOX:
        found = call_routine("find_next_in_box", Overlap, *operands)
    elif query._shape == RAY:
        found = call_routine("find_next_on_ray", Overlap, *operands)
    elif query._shape == SPHERE:
        found = call_routine("find_next_in_sphere", Overlap, *operands)
    else:
        found = call_routine("find_next_triangle_in_sphere", Overlap, *operands)
    return found


@wp.func
def bvh_query_next(query: Any, index: int, max_dist: float):
    found = find_next(query, query._cursor, max_dist)
    query._cursor = found.cursor
    return found.primitive >= 0, query, wp.where(found.primitive >= 0, found.primitive, index)


@wp.func
def find_next_index(query: Any, index: int):
    return bvh_query_next(query, index, wp.inf)


@wp.func
def bvh_query_aabb(id: wp.uint64, low: wp.vec3, high: wp.vec3, root: int):
    return begin_query(wp.BvhQuery, id, BOX, low, high, 0.0, root)


@wp.func
def bvh_query_ray(id: wp.uint64, start: wp.vec3, direction: wp.vec3, root: int):
    return begin_query(wp.BvhQuery, id, RAY, start, direction, 0.0, root)


@wp.func
def bvh_query_capsule(id: wp.uint64, start: wp.vec3, direction: wp.vec3, radius: float, root: int):
    return begin_query(wp.BvhQuery, id, RAY, start, direction, radius, root)


@wp.func
def bvh_query_sphere(id: wp.uint64, center: wp.vec3, radius: float, root: int):
    return begin_query(wp.BvhQuery, id, SPHERE, center, center, radius, root)


@wp.func
def mesh_query_aabb(id: wp.uint64, low: wp.vec3, high: wp.vec3):
    return begin_query(wp.MeshQuery, wp.mesh_get_bvh(id), BOX, low, high, 0.0, -1)


@wp.func
def mesh_query_sphere(id: wp.uint64, center: wp.vec3, radius: float):
    return begin_query(wp.MeshQuery, wp.mesh_get_bvh(id), SPHERE_AND_TRIANGLES, center, center, radius, -1)


@wp.func
def bvh_get_group_root(id: wp.uint64, group: int):
    """The root of a group is the position of its first primitive."""
    groups = lookup_object(id, "Bvh", BvhData).groups
    root = -1
    if len(groups) > 0:
        position = wp.lower_bound(groups, group)
        if groups[position] == group:
            root = position
    return root


@wp.func
def mesh_get_group_root(id: wp.uint64, group: int):
    return bvh_get_group_root(wp.mesh_get_bvh(id), group)


@wp.func
def tile_bvh_query_aabb(id: wp.uint64, low: wp.vec3, high: wp.vec3):
    return begin_query(wp.BvhQueryTiled, id, BOX, low, high, 0.0, -1)


@wp.func
def tile_bvh_query_ray(id: wp.uint64, start: wp.vec3, direction: wp.vec3):
    return begin_query(wp.BvhQueryTiled, id, RAY, start, direction, 0.0, -1)


@wp.func
def tile_mesh_query_aabb(id: wp.uint64, low: wp.vec3, high: wp.vec3):
    return begin_query(wp.MeshQueryAABBTiled, wp.mesh_get_bvh(id), BOX, low, high, 0.0, -1)


@wp.func
def tile_query_next(query: Any):
    """Lane 0 finds one primitive for each lane, and broadcasts the cursor through a tile."""
    primitives = wp.tile_full(wp.block_dim(), -1, dtype=int)
    next_cursor = wp.tile_zeros(1, dtype=wp.vec4i)
    lane_count = get_lane_count()
    if get_lane() == 0:
        cursor = query._cursor
        for lane in range(lane_count):
            found = find_next(query, cursor, wp.inf)
            cursor = found.cursor
            if found.primitive < 0:
                break
            primitives[lane] = found.primitive
        next_cursor[0] = cursor
    query._cursor = next_cursor[0]
    query._is_valid = primitives[0] >= 0
    return primitives, query


@wp.func
def tile_query_valid(query: Any):
    return query._is_valid
