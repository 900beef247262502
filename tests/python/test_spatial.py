"""BVHs, hash grids and the tests between primitives, compared with brute force on seeded random inputs."""

from typing import Any

import numpy as np
import pytest

import weft as wp


def to_vectors(values, dtype=wp.vec3, **options):
    return wp.array(np.reshape(values, (-1, 3)), dtype=dtype, **options)


def make_boxes(rng, count):
    lowers = rng.uniform(0, 4, (count, 3)).astype(np.float32)
    return lowers, lowers + rng.uniform(0, 1.2, (count, 3)).astype(np.float32)


@wp.func
def mark_hits(query: wp.BvhQuery, max_dist: float, hits: wp.array[int]):
    index = int(0)
    while wp.bvh_query_next(query, index, max_dist):
        hits[index] += 1


@wp.kernel
def query_boxes(bvh: wp.uint64, group: int, a: wp.array[wp.vec3], b: wp.array[wp.vec3], hits: wp.array3d[int]):
    i = wp.tid()
    root = wp.bvh_get_group_root(bvh, group)
    mark_hits(wp.bvh_query_aabb(bvh, a[i], a[i] + wp.abs(b[i]), root), 0.0, hits[0, i])
    mark_hits(wp.bvh_query_sphere(bvh, a[i], 0.7, root), 0.0, hits[1, i])
    mark_hits(wp.bvh_query_ray(bvh, a[i], b[i], root), wp.inf, hits[2, i])
    mark_hits(wp.bvh_query_capsule(bvh, a[i], b[i], 0.25, root), 1.0, hits[3, i])


def query(bvh, a, b, group=-1):
    hits = wp.zeros((4, len(a), len(bvh.lowers)), dtype=int)
    wp.launch(query_boxes, len(a), [bvh.id, group, to_vectors(a), to_vectors(b), hits])
    return hits.numpy()


def query_by_brute_force(lowers, uppers, a, b):
    a, b = a[:, None], b[:, None]

    def cross_slabs(margin, limit):
        t = np.stack([lowers - margin - a, uppers + margin - a]) / b
        return np.maximum(t.min(0).max(-1), 0) <= np.minimum(t.max(0).min(-1), limit)

    in_box = ((lowers <= a + abs(b)) & (uppers >= a)).all(-1)
    in_sphere = np.linalg.norm(a - a.clip(lowers, uppers), axis=-1) <= 0.7
    return np.stack([in_box, in_sphere, cross_slabs(0, np.inf), cross_slabs(0.25, 1)])


@pytest.mark.parametrize("count", [0, 1, 8, 9, 64, 65, 700])
def test_bvh_queries_after_each_kind_of_update(device, count):
    rng = np.random.default_rng(count)
    groups = rng.integers(-1, 3, count) * 7
    bvh = wp.Bvh(*map(to_vectors, make_boxes(rng, count)), groups=wp.array(groups, dtype=int))
    a, b = make_boxes(rng, 40)[0], rng.normal(size=(40, 3)).astype(np.float32)
    with wp.ScopedCapture() as capture:
        bvh.rebuild()
    for update in (None, bvh.refit, bvh.rebuild, lambda: wp.capture_launch(capture.graph)):
        if update:
            for array, values in zip((bvh.lowers, bvh.uppers), make_boxes(rng, count), strict=True):
                array.assign(to_vectors(values))
            update()
        expected = query_by_brute_force(bvh.lowers.numpy(), bvh.uppers.numpy(), a, b)
        assert (query(bvh, a, b) == expected).all()
        for group in set(groups):
            assert (query(bvh, a, b, int(group)) == expected & (groups == group)).all()


def test_bvh_rays_in_the_planes_of_faces_and_non_finite_queries(device):
    lowers = np.array([[2 * n, 0, 0] for n in range(20)] + [[np.nan] * 3], np.float32)
    bvh = wp.Bvh(to_vectors(lowers), to_vectors(lowers + 1))
    origins = [[0, 0, 0], [39, 1, 0.5], [1, 0.5, 1], [np.nan, 0, 0], [np.inf, 0, 0]]
    hits = query(bvh, origins, [[1, 0, 0], [-1, -0.0, 0], [0, 0, 1], [1, 0, 0], [1, 0, 0]])
    assert hits[2].sum(1).tolist() == [20, 20, 1, 0, 0]
    assert not hits[:, 3:].any() and not hits[:, :, 20].any()


def test_nested_queries_and_a_shrinking_ray(device):
    @wp.kernel
    def count_paths(bvh: wp.uint64, lowers: wp.array[wp.vec3], uppers: wp.array[wp.vec3], out: wp.array2d[int]):
        i = wp.tid()
        for j in wp.bvh_query_aabb(bvh, lowers[i], uppers[i]):
            if j == i:
                continue
            for _ in wp.bvh_query_aabb(bvh, lowers[j], uppers[j]):
                out[0, i] += 1
        query, j, limit = wp.bvh_query_ray(bvh, wp.vec3(-1.0), lowers[i] + wp.vec3(1.1)), int(0), float(9.0)
        while wp.bvh_query_next(query, j, limit):
            out[1, i] += 1
            limit = 0.1

    lowers, uppers = make_boxes(np.random.default_rng(1), 90)
    uppers += 0.2
    bvh, out = wp.Bvh(to_vectors(lowers), to_vectors(uppers)), wp.zeros((2, 90), dtype=int)
    wp.launch(count_paths, 90, [bvh.id, bvh.lowers, bvh.uppers, out])
    overlaps = ((lowers <= uppers[:, None]) & (uppers >= lowers[:, None])).all(-1)
    assert (out.numpy()[0] == (overlaps - np.eye(90)) @ overlaps.sum(1)).all()
    assert (out.numpy()[1] == 1).all()


def test_tiled_queries_with_more_hits_than_lanes(device):
    @wp.kernel
    def query_by_block(
        bvh: wp.uint64, mesh: wp.uint64, a: wp.array[wp.vec3], b: wp.array[wp.vec3], hits: wp.array3d[int]
    ):
        i, _lane = wp.tid()
        boxes = wp.tile_bvh_query_aabb(bvh, a[i], a[i] + wp.abs(b[i]))
        while wp.tile_query_valid(boxes):
            index = wp.untile(wp.tile_bvh_query_next(boxes))
            if index >= 0:
                wp.atomic_add(hits, 0, i, index, 1)
        boxes = wp.bvh_query_ray_tiled(bvh, a[i], b[i])
        while wp.tile_query_valid(boxes):
            index = wp.untile(wp.bvh_query_next_tiled(boxes))
            if index >= 0:
                wp.atomic_add(hits, 1, i, index, 1)
        faces = wp.tile_mesh_query_aabb(mesh, a[i], a[i] + wp.abs(b[i]))
        while wp.tile_query_valid(faces):
            index = wp.untile(wp.tile_mesh_query_aabb_next(faces))
            if index >= 0:
                wp.atomic_add(hits, 2, i, index, 1)

    rng = np.random.default_rng(2)
    lowers, uppers = make_boxes(rng, 500)
    bvh = wp.Bvh(to_vectors(lowers), to_vectors(uppers))
    mesh = wp.Mesh(to_vectors(np.stack([lowers, uppers, lowers], 1)), wp.array(np.arange(1500), dtype=int))
    a, b, hits = lowers[:6], rng.normal(0, 2, (6, 3)).astype(np.float32), wp.zeros((3, 6, 500), dtype=int)
    wp.launch_tiled(query_by_block, 6, [bvh.id, mesh.id, to_vectors(a), to_vectors(b), hits], block_dim=32)
    expected = query_by_brute_force(lowers, uppers, a, b)[[0, 2, 0]]
    assert expected[0].sum(1).max() > 32
    assert (hits.numpy() == expected).all()


@wp.kernel
def find_neighbors(grid: wp.uint64, centers: wp.array[Any], radius: Any, group: int, hits: wp.array3d[int]):
    i = wp.tid()
    for j in wp.hash_grid_query(grid, centers[i], radius):
        hits[0, i, j] += 1
    query, j = wp.hash_grid_query(grid, centers[i], radius, group), int(0)
    while wp.hash_grid_query_next(query, j):
        hits[1, i, j] += 1
    if i < hits.shape[2]:
        hits[2, 0, wp.hash_grid_point_id(grid, i)] += 1


def find_candidates(grid, points, centers, radius, group=0):
    hits = wp.zeros((3, len(centers), len(points)), dtype=int)
    wp.launch(find_neighbors, len(centers), [grid.id, centers, grid.dtype(radius), group, hits])
    return hits.numpy()


@pytest.mark.parametrize(
    ("dims", "scalar", "vector"),
    [((16, 16, 16), wp.float32, wp.vec3), ((5, 1, 3), wp.float64, wp.vec3d), ((7, 4, 6), wp.float16, wp.vec3h)],
)
def test_hash_grid_returns_the_points_of_the_overlapped_cells(device, dims, scalar, vector):
    rng = np.random.default_rng(3)
    grid = wp.HashGrid(*dims, dtype=scalar)
    for count, radius, is_grouped in [(60, 0.5, False), (150, 0.125, True), (100, 1.25, True), (90, 1e4, False)]:
        points, groups = to_vectors(rng.uniform(-2, 2, (count, 3)), vector), rng.integers(-1, 2, count)
        grid.build(points, 0.5, wp.array(groups, dtype=int) if is_grouped else None)
        hits = find_candidates(grid, points, points, radius, -1)
        values = points.numpy().astype(np.float64)
        cell, low, high = (np.floor((values + shift) * 2) for shift in (0, -radius, radius))
        expected = ((cell - low[:, None]) % dims <= (high - low)[:, None]).all(-1)
        assert (hits[0] == expected).all()
        assert (hits[1] == expected & ((groups == -1) | (not is_grouped))).all()
        assert (hits[2, 0] == 1).all()


def test_early_exits_from_loops_over_a_hash_grid(device):
    @wp.kernel
    def visit(grid: wp.uint64, out: wp.array2d[int]):
        stop = wp.tid()
        query, j = wp.hash_grid_query(grid, wp.vec3(1.5), 1.0), int(-1)
        while wp.hash_grid_query_next(query, j):
            if j % 2 == 0:
                continue
            if j == stop:
                break
            out[stop, 0] += 1
        else:
            out[stop, 1] = j
        for _ in query:
            out[stop, 2] += 1
        # A body that advances the query itself needs the general lowering.
        pairs = wp.hash_grid_query(grid, wp.vec3(1.5), 1.0)
        while wp.hash_grid_query_next(pairs, j):
            out[stop, 3] += int(wp.hash_grid_query_next(pairs, j))

    grid, out = wp.HashGrid(4, 4, 4), wp.zeros((27, 4), dtype=int)
    grid.build(to_vectors(np.array([[x, y, z] for z, y, x in np.ndindex(3, 3, 3)]) + 0.5), 1.0)
    wp.launch(visit, 27, [grid.id, out])
    assert out.numpy().tolist() == [[n // 2, 0, 26 - n, 13] if n % 2 else [13, 26, 0, 13] for n in range(27)]


def test_hash_grid_with_extreme_coordinates_and_in_a_graph(device):
    values = [[0, 0, 0], [-3e9, 1, 1], [3e38, -3e38, 5e9], [np.inf, 0, -np.inf], [np.nan, 0, 0]]
    grid, points = wp.HashGrid(5, 6, 7), wp.zeros(5, dtype=wp.vec3)
    assert not find_candidates(grid, points, points, 1.0)[:2].any()
    with wp.ScopedCapture() as capture:
        grid.build(points, 1.0)
    grid.build(wp.ones(50, dtype=wp.vec3), 0.1)
    points.assign(to_vectors(values))
    wp.capture_launch(capture.graph)
    hits = find_candidates(grid, points, points, 0.1)[0]
    assert (hits.diagonal() == 1).all() and hits.max() == 1 and hits[0, 2] == 0
    assert (find_candidates(grid, points, points, np.inf)[0, :3] == 1).all()


@pytest.mark.parametrize("mode", ["eager", "graph", "budget"])
@pytest.mark.parametrize("cell_count", [8, 128])
def test_gradient_of_steps_that_rebuild_the_grid(device, mode, cell_count):
    @wp.kernel
    def repel(grid: wp.uint64, x: wp.array[wp.vec3], next_x: wp.array[wp.vec3]):
        i = wp.hash_grid_point_id(grid, wp.tid())
        shift = wp.vec3()
        for j in wp.hash_grid_query(grid, x[i], 1.0):
            weight = wp.max(1.0 - wp.length_sq(x[i] - x[j]), 0.0)
            shift += (x[i] - x[j]) * weight * weight
        next_x[i] = x[i] + 0.5 * shift + wp.vec3(0.7, 0.0, 0.0)

    def simulate():
        for n in range(3):
            grid.build(states[n], 1.0 + 0.3 * n)
            wp.launch(repel, 30, [grid.id, states[n], states[n + 1]])

    def compute_loss(values):
        states[0].assign(values)
        simulate()
        return (states[-1].numpy() * weights).sum()

    rng, grid = np.random.default_rng(4), wp.HashGrid(cell_count, cell_count, cell_count)
    states = [wp.zeros(30, dtype=wp.vec3, requires_grad=True) for _ in range(4)]
    tape = wp.Tape(memory_budget=1 << 20 if mode == "budget" else None)
    if mode == "graph":
        with wp.ScopedCapture() as capture, tape:
            simulate()
    for _ in range(3):
        values, weights, step = rng.uniform(0, 3, (30, 3)), rng.normal(size=(30, 3)), rng.normal(0, 1e-3, (30, 3))
        states[0].assign(values)
        if mode == "graph":
            wp.capture_launch(capture.graph)
        else:
            with tape:
                simulate()
        difference = (compute_loss(values + step) - compute_loss(values - step)) / 2
        last_state = states[-1].numpy().copy()
        tape.backward(grads={states[-1]: to_vectors(weights)})
        assert (states[0].grad.numpy() * step).sum() == pytest.approx(difference, rel=0.02)
        assert tape._handle.saved_bytes() < 100_000
        tape.reset()

        # The backward pass leaves the grid as its last build made it.
        wp.launch(repel, 30, [grid.id, states[2], states[3]])
        np.testing.assert_array_equal(states[3].numpy(), last_state)


def test_invalid_arguments(device):
    points, grid = wp.zeros(4, dtype=wp.vec3), wp.HashGrid(2, 2, 2)
    for action, message in [
        (lambda: wp.Bvh(points, points[:3]), "'uppers' has 3 elements; expected 4"),
        (lambda: wp.Bvh(points, points, "best"), "invalid BVH constructor 'best'; expected sah, median, lbvh or cubql"),
        (lambda: wp.HashGrid(2, 0, 2), "invalid hash grid dimensions (2, 0, 2); expected three positive numbers"),
        (lambda: wp.HashGrid(2, 2, 2, dtype=int), "invalid hash grid precision int32"),
        (lambda: grid.build(points, float("nan")), "invalid cell width nan; expected a positive number"),
        (lambda: grid.build(points, 1.0, wp.zeros(3, dtype=int)), "'groups' has 3 elements; expected 4"),
    ]:
        with pytest.raises(RuntimeError) as raised:
            action()
        assert str(raised.value).startswith(message)
    with pytest.raises(RuntimeError, match="the query point and the hash grid differ in precision"):
        wp.launch(
            find_neighbors, 1, [grid.id, wp.zeros(1, dtype=wp.vec3d), wp.float64(1), 0, wp.zeros((3, 1, 1), dtype=int)]
        )
        wp.synchronize()


def segment_crosses_triangle(p, q, a, b, c):
    def get_side(w, x, y, z):
        return np.sign((np.cross(x - w, y - w) * (z - w)).sum(-1))

    turns = get_side(p, q, a, b) + get_side(p, q, b, c) + get_side(p, q, c, a)
    return (get_side(a, b, c, p) != get_side(a, b, c, q)) & (abs(turns) == 3)


@pytest.mark.parametrize("vector", [wp.vec3, wp.vec3d])
def test_triangle_intersection(device, vector):
    @wp.kernel
    def intersect(v: wp.array2d[vector], out: wp.array[int]):
        i = wp.tid()
        out[i] = wp.intersect_tri_tri(v[i, 0], v[i, 1], v[i, 2], v[i, 3], v[i, 4], v[i, 5])

    pairs = np.random.default_rng(5).normal(size=(400, 6, 3))
    triangles = pairs.transpose(1, 0, 2).reshape(2, 3, -1, 3)
    crossings = [
        segment_crosses_triangle(t[k - 1], t[k], *u) for t, u in (triangles, triangles[::-1]) for k in range(3)
    ]
    flat = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]])
    shifts = {(0.25, 0.25, 0): 1, (1, 0, 0): 1, (0.6, 0.6, 0): 0, (0, 0, 0.001): 0, (0, 0, 0): 1}
    pairs = np.concatenate([pairs, [[*flat, *(flat + shift)] for shift in shifts]])
    out = wp.zeros(len(pairs), dtype=int)
    wp.launch(intersect, len(pairs), [wp.array(pairs, dtype=vector), out])
    assert out.numpy().tolist() == [*np.any(crossings, 0), *shifts.values()]


def test_closest_points_of_edges_and_their_gradient(device):
    @wp.kernel
    def measure(v: wp.array2d[wp.vec3], out: wp.array[wp.vec3]):
        i = wp.tid()
        out[i] = wp.closest_point_edge_edge(v[i, 0], v[i, 1], v[i, 2], v[i, 3], 1e-6)

    def evaluate(values):
        ends, out = wp.array(values, dtype=wp.vec3, requires_grad=True), wp.zeros(60, dtype=wp.vec3, requires_grad=True)
        wp.launch(measure, 60, [ends, out])
        return ends, out

    rng = np.random.default_rng(6)
    values = rng.normal(size=(60, 4, 3))
    values[0, 1], values[1, 3] = values[0, 0], values[1, 2]
    values[2] = [[0, 0, 0], [2, 0, 0], [3, 1, 0], [1, 1, 0]]
    with wp.Tape() as tape:
        ends, out = evaluate(values)
    p1, q1, p2, q2 = values.transpose(1, 0, 2)
    s, t, distance = out.numpy().T[..., None]
    fractions = np.linspace(0, 1, 101)[:, None, None]
    sampled = np.linalg.norm((p1 + fractions * (q1 - p1))[:, None] - (p2 + fractions * (q2 - p2)), axis=-1).min((0, 1))
    np.testing.assert_allclose(
        np.linalg.norm(p1 + s * (q1 - p1) - p2 - t * (q2 - p2), axis=-1), distance[:, 0], atol=1e-5
    )
    assert (distance[:, 0] <= sampled + 1e-5).all() and s.min() >= 0 and s.max() <= 1 and t.min() >= 0 and t.max() <= 1

    tape.backward(grads={out: wp.ones(60, dtype=wp.vec3)})
    step = rng.normal(0, 3e-4, values.shape)
    difference = (evaluate(values + step)[1].numpy() - evaluate(values - step)[1].numpy()).sum(1) / 2
    np.testing.assert_allclose((ends.grad.numpy() * step).sum((1, 2))[3:], difference[3:], rtol=0.02, atol=2e-6)
