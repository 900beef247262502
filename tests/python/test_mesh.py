"""Mesh queries, compared with brute force in float64 on seeded random inputs."""

import numpy as np
import pytest

import weft as wp


def make_torus(segment_count):
    """A closed, bumpy surface with outward normals."""
    u, v = np.meshgrid(*[np.linspace(0, 2 * np.pi, segment_count, endpoint=False)] * 2, indexing="ij")
    radius = 0.35 + 0.05 * np.sin(5 * u) * np.cos(3 * v)
    ring = 1 + radius * np.cos(v)
    points = np.stack([ring * np.cos(u), ring * np.sin(u), radius * np.sin(v)], -1).reshape(-1, 3)
    a = np.arange(segment_count**2).reshape(segment_count, segment_count)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    return points.astype(np.float32), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def make_cube():
    points = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], np.float32)
    quads = np.array([[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]])
    return points, quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def make_soup(rng, count):
    points = rng.uniform(-1, 1, (count, 1, 3)) + rng.normal(0, 0.25, (count, 3, 3))
    return points.reshape(-1, 3).astype(np.float32), np.arange(3 * count).reshape(-1, 3)


def make_skewed(rng):
    """Triangles whose positions and sizes shrink geometrically, which makes a surface-area tree a chain."""
    points, faces = make_soup(rng, 100)
    return (points + 2) * np.repeat(0.92 ** np.arange(100, dtype=np.float32), 3)[:, None], faces


def make_degenerate(rng):
    points, faces = make_soup(rng, 30)
    return points, np.concatenate([faces, faces[:10], faces[:, [0, 0, 1]], faces[:, [2, 2, 2]]])


SHAPES = {
    "one triangle": lambda rng: make_soup(rng, 1),
    "nine triangles": lambda rng: make_soup(rng, 9),
    "soup": lambda rng: make_soup(rng, 600),
    "torus": lambda rng: make_torus(17),
    "skewed": make_skewed,
    "degenerate": make_degenerate,
}


def to_vectors(values, **options):
    return wp.array(np.asarray(values, np.float32).reshape(-1, 3), dtype=wp.vec3, **options)


def make_mesh(points, faces, **options):
    return wp.Mesh(to_vectors(points), wp.array(np.ravel(faces), dtype=int), **options)


def dot(a, b):
    return (a * b).sum(-1)


def intersect_all(corners, origins, directions):
    """Returns the parameter of each ray at each triangle, or infinity."""
    a, b, c = (corners[None, :, k].astype(np.float64) - origins[:, None] for k in range(3))
    weights = np.stack([dot(directions[:, None], np.cross(p, q)) for p, q in ((b, c), (c, a), (a, b))])
    with np.errstate(all="ignore"):
        t = dot(a, np.cross(b, c)) / weights.sum(0)
    return np.where(((weights > 0).all(0) | (weights < 0).all(0)) & (t >= 0), t, np.inf)


def measure_all(corners, points):
    """Returns the distance from each point to each triangle."""
    a, b, c = (corners[None, :, k].astype(np.float64) - points[:, None] for k in range(3))
    normal = np.cross(b - a, c - a)
    edges = ((a, b), (b, c), (c, a))
    is_inside = np.all([dot(np.cross(p, q), normal) > 0 for p, q in edges], 0)
    with np.errstate(all="ignore"):
        fractions = [np.nan_to_num(-dot(p, q - p) / dot(q - p, q - p)).clip(0, 1)[..., None] for p, q in edges]
        to_edges = [np.linalg.norm(p + s * (q - p), axis=-1) for (p, q), s in zip(edges, fractions, strict=True)]
        return np.where(is_inside, abs(dot(a, normal)) / np.linalg.norm(normal, axis=-1), np.min(to_edges, 0))


@wp.kernel
def cast_rays(
    meshes: wp.array[wp.uint64],
    origins: wp.array[wp.vec3],
    directions: wp.array[wp.vec3],
    max_t: float,
    group: int,
    numbers: wp.array2d[float],
    vectors: wp.array2d[wp.vec3],
):
    i = wp.tid()
    mesh = meshes[i % len(meshes)]
    root = wp.mesh_get_group_root(mesh, group)
    hit = wp.mesh_query_ray(mesh, origins[i], directions[i], max_t, root)
    numbers[0, i] = wp.where(hit.result, hit.t, wp.inf)
    numbers[1, i] = hit.sign
    numbers[2, i] = float(wp.mesh_query_ray_anyhit(mesh, origins[i], directions[i], max_t, root))
    numbers[3, i] = float(wp.mesh_query_ray_count_intersections(mesh, origins[i], directions[i], root))
    if hit.result:
        vectors[0, i] = wp.mesh_eval_position(mesh, hit.face, hit.u, hit.v)
        vectors[1, i] = hit.normal
        vectors[2, i] = wp.mesh_eval_face_normal(mesh, hit.face)


def cast(meshes, origins, directions, max_t=np.inf, group=-1):
    count = len(origins)
    outputs = [wp.zeros((4, count)), wp.zeros((3, count), dtype=wp.vec3)]
    ids = wp.array([mesh.id for mesh in meshes], dtype=wp.uint64)
    wp.launch(cast_rays, count, [ids, to_vectors(origins), to_vectors(directions), max_t, group, *outputs])
    return *outputs[0].numpy(), *outputs[1].numpy()


def make_rays(rng, corners, count=200):
    origins = rng.uniform(-2, 2, (count, 3)).astype(np.float32)
    targets = (corners[rng.integers(len(corners), size=count)] * rng.dirichlet([1] * 3, count)[..., None]).sum(1)
    targets[::4] = rng.uniform(-1, 1, targets[::4].shape)
    return origins, ((targets - origins) * rng.uniform(0.3, 3, (count, 1))).astype(np.float32)


@pytest.mark.parametrize("shape", SHAPES)
def test_rays(device, shape):
    rng = np.random.default_rng(1)
    points, faces = SHAPES[shape](rng)
    proper = points[faces[(faces[:, 0] != faces[:, 1])]]
    origins, directions = make_rays(rng, proper)
    t, sign, is_hit, count, position, normal, face_normal = cast([make_mesh(points, faces)], origins, directions, 1.5)
    all_t = intersect_all(proper, origins, directions)
    expected = np.where(all_t.min(1) < 1.5, all_t.min(1), np.inf)
    hits = np.isfinite(expected)
    assert 0 < hits.sum() < len(hits)
    np.testing.assert_allclose(t, expected, rtol=1e-3, atol=1e-5)
    assert (is_hit == hits).all()
    assert (count == np.isfinite(all_t).sum(1)).all()
    np.testing.assert_allclose(position[hits], origins[hits] + directions[hits] * t[hits, None], atol=1e-4)
    np.testing.assert_allclose(normal, face_normal, atol=1e-4)
    assert (sign == -np.sign(dot(normal, directions))).all()


def test_ids_that_differ_between_lanes_and_groups(device):
    rng = np.random.default_rng(2)
    shapes = [make_soup(rng, count) for count in (70, 200, 530)]
    groups = [rng.integers(3, size=len(faces)) * 5 for _, faces in shapes]
    meshes = [make_mesh(*shape, groups=wp.array(group, dtype=int)) for shape, group in zip(shapes, groups, strict=True)]
    origins, directions = make_rays(rng, shapes[0][0].reshape(-1, 3, 3), 99)
    for group in (0, 5, 10, 7):
        t = cast(meshes, origins, directions, group=group)[0]
        for n, (points, faces) in enumerate(shapes):
            members = faces[(groups[n] == group) | (group == 7)]
            expected = intersect_all(points[members], origins[n::3], directions[n::3]).min(1)
            np.testing.assert_allclose(t[n::3], expected, rtol=1e-3)


def test_rays_through_shared_edges_and_vertices_do_not_leak(device):
    points, faces = make_torus(24)
    corners = points[faces]
    targets = np.concatenate([points, (corners[:, 0] + corners[:, 1]) / 2, (corners[:, 0] + corners[:, 2]) / 2])
    origins = targets * [1, 1, 0] / np.linalg.norm(targets[:, :2], axis=1, keepdims=True)
    t, sign, _, count, *_ = cast([make_mesh(points, faces)], origins, targets - origins)
    assert (t < 1.001).all() and (sign == -1).all() and (count % 2 == 1).all()


def test_rays_along_the_axes_in_the_planes_of_faces(device):
    points, faces = make_cube()
    shifts = np.array([[x, y, z] for x in (0, 4) for y in (0, 4) for z in (0, 4)])
    mesh = make_mesh(points + shifts[:, None], faces + 8 * np.arange(8)[:, None, None])
    origins = [[-3, 1, 0], [-3, -1, 1], [0, 0, 0], [1, 0, 0], [0, 7, -1], [-3, 1.001, 0]]
    directions = [[1, 0, 0], [1, -0.0, 0], [0, 0, 1], [1, 0, 0], [0, -2, 0], [1, 0, 0]]
    t, _, _, count, *_ = cast([mesh], origins, directions)
    assert t.tolist() == [2, 2, 1, 0, 1, np.inf]
    assert count[2] == 3  # Through the diagonals of three faces.


@wp.kernel
def query_points(mesh: wp.uint64, points: wp.array[wp.vec3], max_dist: float, out: wp.array2d[float]):
    i = wp.tid()
    p = points[i]
    closest = wp.mesh_query_point_no_sign(mesh, p, max_dist)
    furthest = wp.mesh_query_furthest_point_no_sign(mesh, p, max_dist)
    if closest.result:
        out[0, i] = wp.length(wp.mesh_eval_position(mesh, closest.face, closest.u, closest.v) - p)
    if furthest.result:
        out[1, i] = wp.length(wp.mesh_eval_position(mesh, furthest.face, furthest.u, furthest.v) - p)
    out[2, i] = wp.mesh_query_point(mesh, p, 100.0).sign
    out[3, i] = wp.mesh_query_point_sign_normal(mesh, p, 100.0).sign
    out[4, i] = wp.mesh_query_point_sign_parity(mesh, p, 100.0, 3).sign
    out[5, i] = wp.mesh_query_point_sign_winding_number(mesh, p, 100.0).sign
    for face in wp.mesh_query_sphere(mesh, p, max_dist):
        out[6, i] += float(face + 1)
    query, face = wp.mesh_query_aabb(mesh, p - wp.vec3(max_dist), p + wp.vec3(max_dist)), int(0)
    while wp.mesh_query_aabb_next(query, face):
        out[7, i] += float(face + 1)


def query(mesh, points, max_dist):
    out = wp.zeros((8, len(points)))
    wp.launch(query_points, len(points), [mesh.id, to_vectors(points), max_dist, out])
    return out.numpy()


@pytest.mark.parametrize("shape", SHAPES)
def test_points(device, shape):
    rng = np.random.default_rng(3)
    points, faces = SHAPES[shape](rng)
    corners, samples = points[faces], rng.uniform(-1.5, 1.5, (150, 3)).astype(np.float32)
    closest, furthest, *_, in_sphere, in_box = query(make_mesh(points, faces), samples, 0.9)
    distances, weights = measure_all(corners, samples), np.arange(len(faces)) + 1
    np.testing.assert_allclose(closest, np.where(distances.min(1) < 0.9, distances.min(1), 0), atol=1e-5)
    reach = np.linalg.norm(points - samples[:, None], axis=-1).max(1)
    np.testing.assert_allclose(furthest, np.where(reach > 0.9, reach, 0), atol=1e-5)
    assert (in_sphere == (distances <= 0.9) @ weights).all()
    overlaps = (corners.min(1) <= samples[:, None] + 0.9) & (corners.max(1) >= samples[:, None] - 0.9)
    assert (in_box == overlaps.all(-1) @ weights).all()


@pytest.mark.parametrize("support_winding_number", [False, True])
@pytest.mark.parametrize("shape", [make_cube(), make_torus(30)], ids=["cube", "torus"])
def test_signs(device, shape, support_winding_number):
    rng = np.random.default_rng(4)
    points, faces = shape
    samples = (points[rng.integers(len(points), size=300)] + rng.normal(0, 0.2, (300, 3))).astype(np.float32)
    is_inside = np.isfinite(intersect_all(points[faces], samples, rng.normal(size=(300, 3)))).sum(1) % 2 == 1
    assert is_inside.any()
    signs = query(make_mesh(points, faces, support_winding_number=support_winding_number), samples, 0.0)[2:6]
    assert (signs == np.where(is_inside, -1, 1)).all()


def test_winding_number_tolerates_a_hole(device):
    points, faces = make_cube()
    mesh = make_mesh(points, faces[2:], support_winding_number=True)
    assert query(mesh, [[0, 0, 0], [-0.5, 0, 0], [-2, 0, 0]], 0.0)[5].tolist() == [-1, -1, 1]


def test_empty_mesh_and_non_finite_inputs(device):
    values = np.array([[np.nan, 0, 0], [np.inf, 0, 0], [0, -np.inf, np.inf]])
    empty, torus = make_mesh(np.zeros((0, 3)), np.zeros(0, int)), make_mesh(*make_torus(9))
    assert not query(empty, [[0, 0, 0]], 1.0).any()
    assert not query(torus, values, 1.0).any()
    assert cast([empty], [[0, 0, 0]], [[1, 0, 0]])[0] == np.inf
    t, _, is_hit, count, *_ = cast([torus], [*values, *np.zeros((4, 3))], [*np.ones((3, 3)), *values, [0, 0, 0]])
    assert np.isinf(t).all() and not is_hit.any() and not count.any()

    points, faces = make_torus(9)
    points[:3] = values
    samples = np.random.default_rng(5).uniform(-1, 1, (50, 3)).astype(np.float32)
    expected = measure_all(points[faces[faces.min(1) >= 3]], samples).min(1)
    np.testing.assert_allclose(query(make_mesh(points, faces), samples, 5.0)[0], expected, atol=1e-5)


def test_refit_rebuild_and_new_points_also_in_a_graph(device):
    rng = np.random.default_rng(6)
    points, faces = make_soup(rng, 100)
    mesh = make_mesh(points, faces)
    with wp.ScopedCapture() as refit:
        mesh.refit()
    with wp.ScopedCapture() as rebuild:
        mesh.rebuild()
    for update in (mesh.refit, mesh.rebuild, refit.graph, rebuild.graph, None):
        points = make_soup(rng, 100)[0]
        if update is None:
            mesh.points = to_vectors(points)
        else:
            mesh.points.assign(points)
            update() if callable(update) else wp.capture_launch(update)
        origins, directions = make_rays(rng, points[faces], 50)
        expected = intersect_all(points[faces], origins, directions).min(1)
        np.testing.assert_allclose(cast([mesh], origins, directions)[0], expected, rtol=1e-3)


def test_accessors_and_output_parameters(device):
    @wp.func
    def get_corner(mesh: wp.Mesh, hit: wp.MeshQueryPoint):
        return mesh.points[mesh.indices[3 * hit.face]]

    @wp.kernel
    def read(mesh: wp.uint64, out: wp.array[wp.vec3]):
        t, u, v, sign, normal, face = float(7.0), float(0.0), float(0.0), float(0.0), wp.vec3(), int(-1)
        missed = wp.mesh_query_ray(mesh, wp.vec3(5.0), wp.vec3(1.0), 9.0, t, u, v, sign, normal, face)
        out[0] = wp.vec3(float(missed), t, float(face))
        wp.mesh_query_ray(mesh, wp.vec3(1.0, 2.0, 3.0), wp.vec3(0.0, 0.0, -2.0), 9.0, t, u, v, sign, normal, face)
        out[1], out[2], out[3] = wp.vec3(t, u, v), normal * sign, wp.mesh_eval_velocity(mesh, face, u, v)
        wp.mesh_query_point_sign_normal(mesh, wp.vec3(2.0, 1.0, -1.0), 9.0, sign, face, u, v)
        out[4] = wp.vec3(sign, u, v)
        out[5] = wp.mesh_get_point(mesh, 1) + wp.mesh_get_velocity(mesh, 2) * float(wp.mesh_get_index(mesh, 0))
        out[6] = get_corner(wp.mesh_get(mesh), wp.mesh_query_point(mesh, wp.vec3(), 1.0))

    points, out = np.array([[4, 0, 0], [0, 0, 0], [0, 4, 0]]), wp.zeros(7, dtype=wp.vec3)
    mesh = make_mesh(points, [1, 0, 2], velocities=to_vectors(2 * points))
    wp.launch(read, 1, [mesh.id, out])
    expected = [[0, 7, -1], [1.5, 0.25, 0.25], [0, 0, 1], [2, 4, 0], [-1, 0.25, 0.5], [4, 8, 0], [0, 0, 0]]
    assert out.numpy().tolist() == expected


def test_argument_that_aliases_the_points(device):
    @wp.kernel
    def write_then_read(mesh: wp.uint64, points: wp.array[wp.vec3], out: wp.array[float]):
        before = wp.mesh_get_point(mesh, 0)[0]
        points[0] = wp.vec3(9.0)
        out[0] = wp.mesh_get_point(mesh, 0)[0] - before

    mesh, out = make_mesh(np.eye(3), [0, 1, 2]), wp.zeros(1)
    for points, expected in ((wp.clone(mesh.points), 0), (mesh.points, 8)):
        wp.launch(write_then_read, 1, [mesh.id, points, out])
        assert out.numpy()[0] == expected


@wp.kernel
def compute_loss(mesh: wp.uint64, samples: wp.array[wp.vec3], directions: wp.array[wp.vec3], out: wp.array[float]):
    i = wp.tid()
    hit = wp.mesh_query_ray(mesh, samples[i], directions[i], 100.0)
    closest = wp.mesh_query_point_sign_normal(mesh, samples[i], 100.0)
    position = wp.mesh_eval_position(mesh, closest.face, closest.u, closest.v)
    value = closest.sign * wp.length(position - samples[i]) + wp.dot(position, wp.vec3(0.3, -0.2, 0.5))
    value += wp.mesh_eval_velocity(mesh, closest.face, closest.u, closest.v)[1]
    if hit.result:
        value += hit.t + 0.5 * hit.u - 0.25 * hit.v + hit.normal[2]
    out[i] = value


def test_gradients_match_finite_differences_even_after_a_refit(device):
    rng = np.random.default_rng(7)
    points, faces = make_cube()
    samples = np.array(
        [[0.3, 0.6, 2], [0.2, 2, 1.7], [1.9, 1.8, 2.1], [0.1, -0.5, 0.7], [-2, 0.4, -1.9], [2, -1.6, 0.3]]
    )
    inputs = [points + rng.normal(0, 0.05, (8, 3)), rng.normal(size=(8, 3)), samples, [0.1, 0.2, -0.3] - samples]

    def evaluate(values):
        arrays = [to_vectors(value, requires_grad=True) for value in values]
        mesh, out = wp.Mesh(arrays[0], wp.array(faces.ravel(), dtype=int), arrays[1]), wp.zeros(6, requires_grad=True)
        wp.launch(compute_loss, 6, [mesh.id, *arrays[2:], out])
        return mesh, arrays, out

    with wp.Tape() as tape:
        mesh, arrays, out = evaluate(inputs)
    mesh.points = to_vectors(3 * points[::-1])
    del mesh
    tape.backward(grads={out: wp.ones(6)})
    for n, array in enumerate(arrays):
        for _ in range(3):
            step = rng.normal(0, 1e-3, array.numpy().shape)
            changed = [[*inputs[:n], inputs[n] + sign * step, *inputs[n + 1 :]] for sign in (1, -1)]
            after, before = (evaluate(values)[2].numpy().sum() for values in changed)
            assert (array.grad.numpy() * step).sum() == pytest.approx((after - before) / 2, rel=0.01, abs=4e-6)


def test_gradient_of_a_tile_kernel_after_a_rebuild(device):
    @wp.kernel
    def sum_distances(mesh: wp.uint64, x: wp.array[wp.vec3], loss: wp.array[float]):
        closest = wp.mesh_query_point_no_sign(mesh, x[wp.tid()], 9.0)
        distance = wp.length(wp.mesh_eval_position(mesh, closest.face, closest.u, closest.v) - x[wp.tid()])
        wp.tile_atomic_add(loss, wp.tile_sum(wp.tile(distance)))

    mesh, loss = make_mesh(*make_cube()), wp.zeros(1, requires_grad=True)
    x = to_vectors([[0.2, 0.5, 3]] * 32, requires_grad=True)
    with wp.Tape() as tape:
        wp.launch(sum_distances, 32, [mesh.id, x, loss], block_dim=32)
    mesh.points = to_vectors(make_cube()[0] + [4, 0, 0])
    mesh.rebuild()
    tape.backward(loss)
    np.testing.assert_allclose(x.grad.numpy(), [[0, 0, 1]] * 32, atol=1e-6)


def test_adjoint_launch_without_a_tape(device):
    @wp.kernel
    def measure_depth(mesh: wp.uint64, origins: wp.array[wp.vec3], out: wp.array[float]):
        out[0] = wp.mesh_query_ray(mesh, origins[0], wp.vec3(0.0, 0.0, -2.0), 9.0).t

    mesh, origins = make_mesh(*make_cube()), to_vectors([0.2, 0.3, 5], requires_grad=True)
    out = wp.zeros(1, requires_grad=True)
    inputs, gradients = [mesh.id, origins, out], [0, origins.grad, wp.ones(1)]
    wp.launch(measure_depth, 1, inputs, adj_inputs=gradients, adjoint=True)
    assert origins.grad.numpy().tolist() == [[0, 0, 0.5]]


def test_invalid_ids_fault_at_the_line(device):
    @wp.kernel
    def read_point(mesh: wp.uint64, face: int, out: wp.array[wp.vec3]):
        out[0] = wp.mesh_eval_position(mesh, face, 0.0, 0.0)

    def launch(mesh_id, face=0):
        wp.launch(read_point, 1, [mesh_id, face, wp.zeros(1, dtype=wp.vec3)])
        wp.synchronize()

    stale_id = make_mesh(*make_cube()).id
    mesh, grid = make_mesh(*make_cube()), wp.HashGrid(2, 2, 2)
    for invalid_id in (0, stale_id, grid.id, mesh.id + 1, 2**64 - 1):
        with pytest.raises(RuntimeError, match=r"(?s)test_mesh\.py:\d+:18: error: invalid Mesh id.*mesh_eval_position"):
            launch(invalid_id)
    for face in (-1, 12, 2**31 - 1):
        with pytest.raises(RuntimeError, match="is out of range for"):
            launch(mesh.id, face)
    launch(mesh.id, 11)


def test_invalid_arguments(device):
    points, indices = to_vectors(np.eye(3)), wp.array([0, 1, 2], dtype=int)
    for arguments, message in [
        (
            (points, wp.array([0, 1, 2, 2, 3, 0], dtype=int)),
            "triangle 1 has the vertex index 3, but the mesh has 3 points",
        ),
        ((points, wp.array([0, -1, 2], dtype=int)), "triangle 0 has the vertex index -1, but the mesh has 3 points"),
        ((points, indices[:2]), "'indices' has 2 elements; expected three for each triangle"),
        ((indices, indices), "invalid type of 'points': expected array[vec3f], got array[int32]"),
        ((points, indices, points[:2]), "'velocities' has 2 elements; expected 3"),
        ((points[::2], indices), "'points' must be contiguous"),
        ((np.eye(3), indices), "invalid type of 'points': expected a wp.array, got ndarray"),
    ]:
        with pytest.raises(RuntimeError) as raised:
            wp.Mesh(*arguments)
        assert str(raised.value) == message
    mesh = wp.Mesh(points, indices)
    indices.fill_(3)
    with pytest.raises(RuntimeError, match="vertex index"):
        mesh.refit()
        wp.synchronize()
