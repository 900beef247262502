"""Queries on triangle meshes.

The searches are routines of codegen/routines, which have no derivative. When a gradient is needed, the result is
computed again on the face that was found, and that computation supplies the derivative.
"""

SNIPPET_ROOT = 0x7FFFFFFF  # `*mesh.bvh.root` in codegen/native/wp_geometry.cuh, which stands for the whole tree.


@wp.struct
class MeshData:
    points: wp.array[wp.vec3]
    velocities: wp.array[wp.vec3]
    indices: wp.array[int]
    bvh: wp.uint64
    tree: wp.uint64
    supports_winding_number: bool


@wp.struct
class RayHit:
    face: int
    t: float
    u: float
    v: float
    sign: float
    normal: wp.vec3


@wp.struct
class PointHit:
    face: int
    u: float
    v: float


@wp.struct
class SignedPointHit:
    hit: PointHit
    sign: float


@wp.func
def get_mesh(id: wp.uint64):
    return lookup_object(id, "Mesh", MeshData)


@wp.func
def mesh_get(id: wp.uint64):
    mesh = get_mesh(id)
    return wp.Mesh(mesh.points, mesh.velocities, mesh.indices)


@wp.func
def mesh_get_bvh(id: wp.uint64):
    return get_mesh(id).bvh


@wp.func
def mesh_get_index(id: wp.uint64, index: int):
    require(index >= 0, "the index into the mesh's indices is negative")
    mesh = get_mesh(id)
    return mesh.indices[index]


@wp.func
def mesh_get_point(id: wp.uint64, index: int):
    mesh = get_mesh(id)
    return mesh.points[mesh_get_index(id, index)]


@wp.func
def mesh_get_velocity(id: wp.uint64, index: int):
    mesh = get_mesh(id)
    velocity = wp.vec3()
    if len(mesh.velocities) > 0:
        velocity = mesh.velocities[mesh_get_index(id, index)]
    return velocity


@wp.func
def load_corners(mesh: MeshData, vertex_data: wp.array[wp.vec3], face: int):
    require(face >= 0 and face < len(mesh.indices) // 3, "the face index is out of range for the mesh")
    indices = mesh.indices
    return vertex_data[indices[3 * face]], vertex_data[indices[3 * face + 1]], vertex_data[indices[3 * face + 2]]


@wp.func
def mesh_eval_position(id: wp.uint64, face: int, u: float, v: float):
    mesh = get_mesh(id)
    a, b, c = load_corners(mesh, mesh.points, face)
    return a * u + b * v + c * (1.0 - u - v)


@wp.func
def mesh_eval_velocity(id: wp.uint64, face: int, u: float, v: float):
    mesh = get_mesh(id)
    velocity = wp.vec3()
    if len(mesh.velocities) > 0:
        a, b, c = load_corners(mesh, mesh.velocities, face)
        velocity = a * u + b * v + c * (1.0 - u - v)
    return velocity


@wp.func
def mesh_eval_face_normal(id: wp.uint64, face: int):
    mesh = get_mesh(id)
    a, b, c = load_corners(mesh, mesh.points, face)
    return wp.normalize(wp.cross(b - a, c - a))


@wp.func
def attach_gradient(value: float, surrogate: float):
    """Returns `value`, with the derivative of `surrogate`."""
    return value


@wp.func_grad(attach_gradient)
def adj_attach_gradient(value: float, surrogate: float, adj_result: float):
    wp.adjoint[surrogate] += adj_result


@wp.func
def project_on_face(a: wp.vec3, b: wp.vec3, c: wp.vec3, offset: wp.vec3, direction: wp.vec3):
    """Returns the barycentric weights of `a` and `b` for the point `c + offset`, projected along `direction`."""
    scale = 1.0 / wp.dot(direction, wp.cross(a - c, b - c))
    return wp.dot(direction, wp.cross(offset, b - c)) * scale, wp.dot(direction, wp.cross(a - c, offset)) * scale


@wp.func
def mesh_query_ray(id: wp.uint64, start: wp.vec3, direction: wp.vec3, max_t: float, root: int):
    mesh = get_mesh(id)
    hit = call_routine("find_closest_hit", RayHit, mesh.tree, check_root(mesh, root), start, direction, max_t)
    if needs_gradient() and hit.face >= 0:
        a, b, c = load_corners(mesh, mesh.points, hit.face)
        normal = wp.cross(b - a, c - a)
        u, v = project_on_face(a, b, c, start - c, direction)
        hit.t = attach_gradient(hit.t, wp.dot(c - start, normal) / wp.dot(direction, normal))
        hit.u = attach_gradient(hit.u, u)
        hit.v = attach_gradient(hit.v, v)
        for axis in range(3):
            hit.normal[axis] = attach_gradient(hit.normal[axis], normal[axis])
    face = wp.max(hit.face, 0)
    return wp.MeshQueryRay(hit.face >= 0, hit.sign, face, hit.t, hit.u, hit.v, wp.normalize(hit.normal))


@wp.func
def check_root(mesh: MeshData, root: int):
    if root == SNIPPET_ROOT:
        return -1
    is_valid = root < 1 or root < len(mesh.indices) // 3
    require(is_valid, "invalid root: expected -1 or the root of a group of this mesh")
    return root


@wp.func
def mesh_query_ray_anyhit(id: wp.uint64, start: wp.vec3, direction: wp.vec3, max_t: float, root: int):
    mesh = get_mesh(id)
    return call_routine("find_any_hit", int, mesh.tree, check_root(mesh, root), start, direction, max_t) != 0


@wp.func
def mesh_query_ray_count_intersections(id: wp.uint64, start: wp.vec3, direction: wp.vec3, root: int):
    mesh = get_mesh(id)
    return call_routine("count_hits", int, mesh.tree, check_root(mesh, root), start, direction, wp.inf)


@wp.func
def project_on_edge(point: wp.vec3, start: wp.vec3, end: wp.vec3):
    return wp.dot(point - start, end - start) / wp.length_sq(end - start)


@wp.func
def make_point_result(mesh: MeshData, point: wp.vec3, hit: PointHit, sign: float):
    """The barycentric weights tell whether the closest point is inside the face, on an edge or at a corner."""
    if needs_gradient() and hit.face >= 0 and wp.max(hit.u, hit.v) < 1.0 and hit.u + hit.v > 0.0:
        a, b, c = load_corners(mesh, mesh.points, hit.face)
        u, v = 0.0, 0.0
        if hit.u == 0.0:
            v = project_on_edge(point, c, b)
        elif hit.v == 0.0:
            u = project_on_edge(point, c, a)
        elif hit.u == 1.0 - hit.v:
            v = project_on_edge(point, a, b)
            u = 1.0 - v
        else:
            u, v = project_on_face(a, b, c, point - c, wp.cross(b - a, c - a))
        hit.u = attach_gradient(hit.u, u)
        hit.v = attach_gradient(hit.v, v)
    return wp.MeshQueryPoint(hit.face >= 0, sign, wp.max(hit.face, 0), hit.u, hit.v)


@wp.func
def mesh_query_point_no_sign(id: wp.uint64, point: wp.vec3, max_dist: float):
    mesh = get_mesh(id)
    return make_point_result(mesh, point, call_routine("find_closest_point", PointHit, mesh.tree, point, max_dist), 0.0)


@wp.func
def mesh_query_furthest_point_no_sign(id: wp.uint64, point: wp.vec3, min_dist: float):
    hit = call_routine("find_furthest_point", PointHit, get_mesh(id).tree, point, min_dist)
    return wp.MeshQueryPoint(hit.face >= 0, 0.0, wp.max(hit.face, 0), hit.u, hit.v)


@wp.func
def mesh_query_point_sign_normal(id: wp.uint64, point: wp.vec3, max_dist: float, epsilon: float):
    mesh = get_mesh(id)
    found = call_routine("find_closest_point_with_sign", SignedPointHit, mesh.tree, point, max_dist, epsilon)
    return make_point_result(mesh, point, found.hit, found.sign)


@wp.func
def compute_pseudonormal(id: wp.uint64, vertex: int, other_vertex: int):
    """Sums the normals of the faces that have both vertices, weighted by their angles if the vertices are the same."""
    mesh = get_mesh(id)
    normal = wp.vec3()
    for face in wp.mesh_query_aabb(id, mesh.points[vertex], mesh.points[vertex]):
        for corner in range(3):
            second, third = mesh.indices[3 * face + (corner + 1) % 3], mesh.indices[3 * face + (corner + 2) % 3]
            if mesh.indices[3 * face + corner] == vertex:
                u, v = mesh.points[second] - mesh.points[vertex], mesh.points[third] - mesh.points[vertex]
                if other_vertex == vertex:
                    normal += wp.normalize(wp.cross(u, v)) * wp.atan2(wp.length(wp.cross(u, v)), wp.dot(u, v))
                elif second == other_vertex or third == other_vertex:
                    normal += wp.normalize(wp.cross(u, v))
    return normal


@wp.func
def find_point_with_topology(id: wp.uint64, point: wp.vec3, max_dist: float):
    query = mesh_query_point_no_sign(id, point, max_dist)
    if query.result:
        mesh = get_mesh(id)
        weights = wp.vec3(query.u, query.v, 1.0 - query.v - query.u)
        normal = mesh_eval_face_normal(id, query.face)
        if wp.min(weights) <= 0.0:
            heaviest = int(wp.argmax(weights))
            other = heaviest
            for corner in range(3):
                if corner != heaviest and weights[corner] > 0.0:
                    other = corner
            normal = compute_pseudonormal(
                id, mesh.indices[3 * query.face + heaviest], mesh.indices[3 * query.face + other]
            )
        offset = point - mesh_eval_position(id, query.face, query.u, query.v)
        query.sign = wp.where(wp.length_sq(normal) > 0.0, wp.where(wp.dot(normal, offset) < 0.0, -1.0, 1.0), wp.nan)
    return query


@wp.func
def hits_back_face(tree: wp.uint64, point: wp.vec3, direction: wp.vec3):
    return call_routine("find_closest_hit", RayHit, tree, -1, point, direction, wp.inf).sign < 0.0


@wp.func
def vote_on_sign(tree: wp.uint64, point: wp.vec3):
    """The majority of three rays along the axes. The third is cast only if the first two disagree."""
    is_inside = hits_back_face(tree, point, wp.vec3(1.0, 0.0, 0.0))
    if is_inside != hits_back_face(tree, point, wp.vec3(0.0, 1.0, 0.0)):
        is_inside = hits_back_face(tree, point, wp.vec3(0.0, 0.0, 1.0))
    return wp.where(is_inside, -1.0, 1.0)


@wp.func
def find_sign_by_rays(id: wp.uint64, point: wp.vec3):
    return vote_on_sign(get_mesh(id).tree, point)


@wp.func
def mesh_query_point(id: wp.uint64, point: wp.vec3, max_dist: float):
    query = mesh_query_point_no_sign(id, point, max_dist)
    if query.result:
        query.sign = find_sign_by_rays(id, point)
    return query


@wp.func
def find_sign_by_parity(id: wp.uint64, point: wp.vec3, direction: wp.vec3, sample_count: int, scale: float):
    state = wp.rand_init(42)
    odd_count = 0
    for _ in range(sample_count):
        x, y, z = wp.randf(state, -scale, scale), wp.randf(state, -scale, scale), wp.randf(state, -scale, scale)
        odd_count += mesh_query_ray_count_intersections(id, point, direction + wp.vec3(x, y, z), -1) & 1
    return wp.where(2 * odd_count >= sample_count, -1.0, 1.0)


@wp.func
def mesh_query_point_sign_parity(id: wp.uint64, point: wp.vec3, max_dist: float, sample_count: int, scale: float):
    query = mesh_query_point_no_sign(id, point, max_dist)
    if query.result:
        query.sign = find_sign_by_parity(id, point, wp.vec3(1.0), sample_count, scale)
    return query


@wp.func
def mesh_query_point_sign_winding_number(
    id: wp.uint64, point: wp.vec3, max_dist: float, accuracy: float, threshold: float
):
    mesh = get_mesh(id)
    query = mesh_query_point_no_sign(id, point, max_dist)
    if query.result and mesh.supports_winding_number:
        winding_number = call_routine("compute_winding_number", float, mesh.tree, point, accuracy)
        query.sign = wp.where(winding_number > threshold, -1.0, 1.0)
    elif query.result:
        query.sign = vote_on_sign(mesh.tree, point)
    return query
