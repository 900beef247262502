"""Warp's own Python libraries, loaded from the installed `warp-lang`."""

import importlib.util
import sys

import numpy as np
import pytest

import weft as wp

pytestmark = pytest.mark.skipif(
    "warp" not in sys.modules and not importlib.util.find_spec("warp"), reason="warp-lang is not installed"
)


def to_dense(matrix):
    dense = np.zeros(matrix.shape)
    height, width = matrix.block_shape
    offsets, columns, values = (each.numpy() for each in (matrix.offsets, matrix.columns, matrix.values))
    ends = offsets[1:] if matrix.row_counts is None else offsets[:-1] + matrix.row_counts.numpy()
    for row in range(matrix.nrow):
        for block in range(offsets[row], ends[row]):
            dense[row * height :, columns[block] * width :][:height, :width] += values[block]
    return dense


def make_random_matrix(row_count, column_count, seed):
    """Returns a matrix of 2 by 2 blocks from duplicate, zero and out-of-range triplets, and its dense form."""
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(-1, row_count + 1, 24), rng.integers(-1, column_count + 1, 24)
    blocks = rng.integers(-3, 4, (24, 2, 2)) * rng.integers(0, 4, (24, 1, 1))
    dense = np.zeros((row_count + 2, 2, column_count + 2, 2))
    np.add.at(dense, (rows + 1, slice(None), columns + 1), blocks)
    triplets = wp.array(rows, int), wp.array(columns, int), wp.array(blocks, wp.mat22)
    return wp.sparse.bsr_from_triplets(row_count, column_count, *triplets), dense[1:-1, :, 1:-1].reshape(
        2 * row_count, 2 * column_count
    )


def test_sparse_assembly_and_products(device):
    (a, dense_a), (b, dense_b) = make_random_matrix(4, 5, 1), make_random_matrix(5, 4, 2)
    assert to_dense(a).tolist() == dense_a.tolist()
    assert to_dense(wp.sparse.bsr_transposed(a)).tolist() == dense_a.T.tolist()
    assert to_dense(a @ b).tolist() == (dense_a @ dense_b).tolist()
    assert (a @ wp.ones(5, wp.vec2)).numpy().ravel().tolist() == dense_a.sum(axis=1).tolist()


@pytest.mark.parametrize(("row_count", "column_count", "count"), [(1, 1, 3), (8, 16, 0), (7, 3, 60), (64, 70000, 900)])
def test_sparse_topology_of_random_triplets(device, row_count, column_count, count):
    rng = np.random.default_rng(count)

    def make_triplets():
        rows, columns = rng.integers(0, row_count, 1000), rng.integers(max(column_count - 20, 0), column_count, 1000)
        values, dense = rng.integers(0, 3, 1000), np.zeros((row_count, column_count))
        np.add.at(dense, (rows[:count], columns[:count]), values[:count])
        return (wp.array(rows, int), wp.array(columns, int), wp.array(values, float), wp.array([count], int)), dense

    (triplets, dense), (other_triplets, other_dense) = make_triplets(), make_triplets()
    matrix = wp.sparse.bsr_zeros(row_count, column_count, float)
    wp.sparse.bsr_set_from_triplets(matrix, *triplets)
    assert matrix.nnz_sync() == np.count_nonzero(dense)
    assert matrix.columns.numpy()[: matrix.nnz].tolist() == dense.nonzero()[1].tolist()
    assert np.array_equal(to_dense(matrix), dense)
    assert np.array_equal(to_dense(wp.sparse.bsr_transposed(matrix)), dense.T)
    wp.sparse.bsr_set_from_triplets(matrix, *other_triplets, topology="masked")
    assert np.array_equal(to_dense(matrix), other_dense * (dense != 0))


def test_sparse_padded_rows(device):
    a, dense = make_random_matrix(4, 5, 3)
    padded = wp.sparse.bsr_zeros(5, 4, wp.mat22, row_capacity=4)
    wp.sparse.bsr_set_transpose(padded, a, topology="padded")
    assert to_dense(padded).tolist() == dense.T.tolist()
    assert padded.status_sync() == wp.sparse.BSR_STATUS_SUCCESS
    assert to_dense(wp.sparse.bsr_compress(padded, inplace=True, topology="compact")).tolist() == dense.T.tolist()
    narrow = wp.sparse.bsr_zeros(5, 4, wp.mat22, row_capacity=1)
    wp.sparse.bsr_set_transpose(narrow, a, topology="padded")
    assert narrow.status_sync() == wp.sparse.BSR_STATUS_ROW_CAPACITY_EXCEEDED


def test_finite_elements_solve_a_poisson_problem():
    """Quadratic elements reproduce u = x (1 - x), which solves -u'' = 2 with u = 0 at x = 0 and x = 1."""
    # warp.fem looks the annotations of an integrand up among its globals.
    global fem
    fem = wp.fem

    @fem.integrand
    def stiffness(s: fem.Sample, u: fem.Field, v: fem.Field):
        return wp.dot(fem.grad(u, s), fem.grad(v, s))

    @fem.integrand
    def load(s: fem.Sample, v: fem.Field):
        return 2.0 * v(s)

    @fem.integrand
    def clamped(s: fem.Sample, domain: fem.Domain, u: fem.Field, v: fem.Field):
        return wp.abs(fem.normal(domain, s)[0]) * u(s) * v(s)

    grid = fem.Grid2D(res=wp.vec2i(3, 2))
    space = fem.make_polynomial_space(grid, degree=2)
    test, trial, sides = fem.make_test(space), fem.make_trial(space), fem.BoundarySides(grid)
    matrix = fem.integrate(stiffness, fields={"u": trial, "v": test})
    rhs = fem.integrate(load, fields={"v": test}, output_dtype=wp.float32)
    boundary = {"u": fem.make_trial(space, domain=sides), "v": fem.make_test(space, domain=sides)}
    fem.project_linear_system(matrix, rhs, fem.integrate(clamped, fields=boundary, assembly="nodal"))
    solution = wp.zeros_like(rhs)
    wp.optim.linear.cg(matrix, rhs, solution, tol=1e-6, maxiter=200)
    x = space.node_positions().numpy()[:, 0]
    assert solution.numpy() == pytest.approx(x * (1 - x), abs=1e-4)


def test_autograd_jacobian():
    @wp.kernel
    def multiply(x: wp.array[float], y: wp.array[float]):
        y[0] = x[0] * x[1]

    x, y = wp.array([2, 3], float, requires_grad=True), wp.zeros(1, requires_grad=True)
    assert wp.autograd.jacobian(multiply, dim=1, inputs=[x], outputs=[y])[0, 0].numpy().tolist() == [[3, 2]]


def test_native_builtin_entry_points():
    import ctypes

    result = wp.vec3()
    function = wp._src.context.runtime.core.wp_builtin_transform_point_transformf_vec3f
    function(wp.transform(p=(1, 2, 3)), wp.vec3(1), ctypes.byref(result))
    assert result == (2, 3, 4)


def test_runtime_tape_pauses_and_resumes():
    @wp.kernel
    def add_doubled(x: wp.array[float], y: wp.array[float]):
        y[0] += 2.0 * x[0]

    runtime = wp._src.context.runtime
    x, y, ignored = (wp.ones(1, requires_grad=True) for _ in range(3))
    with wp.Tape() as tape:
        runtime.tape = None
        wp.launch(add_doubled, 1, [x, ignored])
        vars(runtime)["tape"] = tape
        wp.launch(add_doubled, 1, [x, y])
    tape.backward(grads={y: wp.ones(1)})
    assert x.grad.list() == [2]
    assert len(tape.gradients) == 2


def test_jets_differentiate_builtins():
    jets = wp.JetSpace(2)

    @wp.kernel(enable_backward=False)
    def evaluate(output: wp.array[wp.vec3]):
        v = jets.make_vec2(jets.variable(3.0, 0), jets.variable(2.0, 1))
        v[1] += v[0]
        result = wp.sqrt(wp.length_sq(v) - 9.0) * v[0]
        output[0] = wp.vec3(wp.value(result), result.grad[0], result.grad[1])

    output = wp.zeros(1, wp.vec3)
    wp.launch(evaluate, 1, [output])
    # x sqrt(x^2 + (x + y)^2 - 9) at (3, 2)
    assert list(output.list()[0]) == pytest.approx([15, 9.8, 3])


def test_in_place_library_operation_keeps_the_values_that_earlier_launches_read():
    @wp.kernel
    def square(x: wp.array[float], y: wp.array[float]):
        y[wp.tid()] = x[wp.tid()] * x[wp.tid()]

    state, rate = wp.array([3.0], float, requires_grad=True), wp.zeros(1, requires_grad=True)
    array_axpy = wp.fem.linalg.array_axpy
    with wp.Tape() as tape:
        wp.launch(square, 1, [state, rate])
        array_axpy(x=rate, y=state)
    tape.backward(state)
    assert (state.list(), state.grad.list()) == ([12], [7])


def test_the_sign_from_topology_at_sharp_edges_and_vertices(device):
    geometry = wp.geometry

    @wp.kernel
    def classify(mesh: wp.uint64, points: wp.array[wp.vec3], signs: wp.array[float]):
        signs[wp.tid()] = geometry.mesh_query_point_sign_normal_with_topology(mesh, points[wp.tid()], 9.0).sign

    vertices = np.array([[0, 0, 0], [1, 0, 0], [0, 0.2, 0], [0, 0, 0.3]], np.float32)
    indices = wp.array([0, 2, 1, 0, 3, 2, 0, 1, 3, 1, 2, 3], dtype=int)
    mesh = wp.Mesh(wp.array(vertices, wp.vec3), indices, support_sign_normal_with_topology=True)
    points = np.random.default_rng(1).normal((0.4, 0.05, 0.05), (0.6, 0.15, 0.2), (2000, 3)).astype(np.float32)
    signs = wp.zeros(len(points))
    wp.launch(classify, len(points), [mesh.id, wp.array(points, wp.vec3), signs])
    is_inside = (points > 0).all(axis=1) & ((points / vertices.max(axis=0)).sum(axis=1) < 1)
    assert is_inside.any()
    assert signs.numpy().tolist() == np.where(is_inside, -1, 1).tolist()
