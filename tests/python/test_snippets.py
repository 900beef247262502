"""Native snippets that call Warp's C++ library, compared with the same calls in the kernel language."""

import numpy as np
import pytest
from test_mesh import make_cube

import weft as wp

POINTS = np.random.default_rng(3).uniform(-2, 2, (19, 3)).astype(np.float32)


def make_cube_mesh(**options):
    points, faces = make_cube()
    return wp.Mesh(wp.array(points, dtype=wp.vec3), wp.array(faces.ravel(), dtype=int), **options)


def test_a_snippet_calls_mathematical_builtins(device):
    @wp.func_native("""
        const wp::quat q = wp::quat_from_axis_angle(wp::normalize(p), p[0]);
        const wp::mat33 m = wp::add(wp::quat_to_matrix(q * q), wp::mat33(2, 0, 0, 0, 3, 1, 0, 0, 4));
        const wp::vec3 moved = wp::transform_point(wp::transform(p, wp::quat_inverse(q)), wp::abs(p));
        const float first = wp::randf(state), second = wp::randf(state, 2.0f, 3.0f);
        return wp::mul(wp::inverse(wp::transpose(m) * m), moved) + wp::vec3(first, second, wp::pow(2.0, 3.0));
    """)
    def compute_natively(p: wp.vec3, state: wp.uint32) -> wp.vec3: ...

    @wp.kernel
    def compute(points: wp.array[wp.vec3], actual: wp.array[wp.vec3], expected: wp.array[wp.vec3]):
        i = wp.tid()
        p, state = points[i], wp.rand_init(1, i)
        if i % 3 != 0:
            actual[i] = compute_natively(p, state)
            q = wp.quat_from_axis_angle(wp.normalize(p), p[0])
            m = wp.quat_to_matrix(q * q) + wp.mat33(2.0, 0.0, 0.0, 0.0, 3.0, 1.0, 0.0, 0.0, 4.0)
            moved = wp.transform_point(wp.transform(p, wp.quat_inverse(q)), wp.abs(p))
            first = wp.randf(state)
            expected[i] = wp.inverse(wp.transpose(m) * m) * moved + wp.vec3(first, wp.randf(state, 2.0, 3.0), 8.0)

    actual, expected = (wp.zeros(len(POINTS), wp.vec3) for _ in range(2))
    wp.launch(compute, len(POINTS), [wp.array(POINTS, dtype=wp.vec3), actual, expected])
    assert expected.numpy()[1].all()
    np.testing.assert_allclose(actual.numpy(), expected.numpy(), atol=1e-5)


@wp.func_native("""
    wp::mesh_query_point_t query = wp::mesh_query_point_sign_normal(mesh, p, 9.0f);
    const float distance = wp::length(wp::mesh_eval_position(mesh, query.face, query.u, query.v) - p);
    int face, face_count = 0;
    for (auto faces = wp::mesh_query_aabb(mesh, p, p + wp::vec3(9.0f)); wp::mesh_query_aabb_next(faces, face);)
        ++face_count;
    return wp::vec3(query.sign * distance, wp::mesh_query_inside_parity(mesh, p, wp::vec3(1.0f), 1, 0.1f), face_count);
""")
def query_natively(mesh: wp.uint64, p: wp.vec3) -> wp.vec3: ...


@wp.kernel
def query_points(meshes: wp.array[wp.uint64], points: wp.array[wp.vec3], results: wp.array[wp.vec3]):
    i = wp.tid()
    results[i] = query_natively(meshes[i], points[i])


def test_a_snippet_queries_a_mesh(device):
    mesh, results = make_cube_mesh(), wp.zeros(len(POINTS), wp.vec3)
    wp.launch(query_points, len(POINTS), [wp.full(len(POINTS), mesh.id, wp.uint64), wp.array(POINTS, wp.vec3), results])
    excess = np.abs(POINTS) - 1
    distances = np.linalg.norm(np.maximum(excess, 0), axis=1) + np.minimum(excess.max(axis=1), 0)
    points, faces = make_cube()
    face_counts = (points[faces].max(axis=1)[None] >= POINTS[:, None]).all(axis=2).sum(axis=1)
    np.testing.assert_allclose(results.numpy(), np.stack([distances, np.sign(distances), face_counts], 1), atol=1e-5)


def test_an_invalid_mesh_id_in_a_snippet_is_a_fault(device):
    mesh = make_cube_mesh()
    ids = wp.array([mesh.id] * 5 + [12345] + [mesh.id] * 13, wp.uint64)
    with pytest.raises(wp.KernelFault, match=r"(?s)Mesh.*thread 5"):
        wp.launch(query_points, len(POINTS), [ids, wp.array(POINTS, wp.vec3), wp.zeros(len(POINTS), wp.vec3)])
        wp.synchronize()


def test_the_root_that_a_snippet_reads_covers_every_group(device):
    @wp.func_native("""
        const wp::Mesh mesh = wp::mesh_get(id);
        const int root = *mesh.bvh.root;
        const auto lower = wp::bvh_load_node(mesh.bvh.node_lowers, root), upper = mesh.bvh.node_uppers[root];
        int hit_count = 0;
        for (int n = lower.i; lower.b && n < upper.i; ++n) {
            const int* corners = mesh.indices + 3 * mesh.bvh.primitive_indices[n];
            float t, u, v, sign;
            if (wp::intersect_ray_tri_woop(wp::vec3(0.5f, 0.25f, 4.0f), wp::vec3(0, 0, -2), mesh.points[corners[0]],
                                           mesh.points[corners[1]], mesh.points[corners[2]], t, u, v, sign, nullptr))
                hit_count += t == (sign > 0 ? 1.5f : 2.5f) ? 1 : 100;
        }
        return wp::vec3i(root, hit_count, mesh.num_points);
    """)
    def inspect_mesh(id: wp.uint64) -> wp.vec3i: ...

    @wp.kernel
    def count_faces(mesh: wp.uint64, counts: wp.array[int]):
        root, counts[0], counts[1] = inspect_mesh(mesh)
        for _ in wp.bvh_query_sphere(wp.mesh_get_bvh(mesh), wp.vec3(), 9.0, root):
            counts[2] += 1
        counts[3] = wp.mesh_query_ray_count_intersections(mesh, wp.vec3(0.5, 0.2, 4.0), wp.vec3(0.0, 0.0, -1.0), root)

    mesh, counts = make_cube_mesh(groups=wp.array(np.arange(12) // 4, dtype=int)), wp.zeros(4, int)
    wp.launch(count_faces, 1, [mesh.id, counts])
    assert counts.numpy().tolist() == [2, 8, 12, 2]
