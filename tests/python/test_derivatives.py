"""Tapes, tangents and `wp.grad`."""

import gc
import runpy
import weakref
from pathlib import Path

import numpy as np
import pytest

import weft as wp


@wp.kernel
def square(x: wp.array[float], y: wp.array[float]):
    y[wp.tid()] = x[wp.tid()] * x[wp.tid()]


@wp.kernel
def add_up(x: wp.array[float], total: wp.array[float]):
    total[0] += x[wp.tid()]


def make_array(*values, requires_grad=True):
    return wp.array(values, dtype=float, requires_grad=requires_grad)


def record_square(x, y):
    with wp.Tape() as tape:
        wp.launch(square, len(x), [x], [y])
    return tape


def test_assigned_gradients_are_aliased(device):
    x, y, gradient = make_array(1, 2), make_array(0, 0), make_array(100, 100)
    tape, old = record_square(x, y), x.grad
    x.grad, y.grad = gradient, make_array(1, 10)
    tape.backward()
    assert gradient.numpy().tolist() == [102, 140]
    assert old.numpy().tolist() == [0, 0]
    assert tape.gradients[x] is gradient
    tape.zero()
    assert gradient.numpy().tolist() == [0, 0]


def test_seeds_need_no_gradients_and_may_be_unrelated():
    x, y, unrelated = make_array(1, 2), make_array(0, 0, requires_grad=False), make_array(0)
    record_square(x, y).backward(grads={y: make_array(1, 10), unrelated: make_array(5)})
    assert x.grad.numpy().tolist() == [2, 40]
    assert unrelated.grad.numpy().tolist() == [5]


@pytest.mark.parametrize("share", [wp.array.numpy, np.from_dlpack, np.asarray])
@pytest.mark.parametrize("is_shared_first", [False, True])
def test_a_write_through_a_view_is_an_error(share, is_shared_first):
    x, y = make_array(3), make_array(0)
    view = share(x) if is_shared_first else None
    tape = record_square(x, y)
    view = view if is_shared_first else share(x)
    tape.backward(y)
    assert x.grad.numpy().tolist() == [6]
    view[0] = 100
    with pytest.raises(wp.ArgumentError, match="the host has since overwritten"):
        tape.backward(y)


def test_an_intermediate_without_gradients_warns():
    x, y, loss = make_array(3), make_array(0, requires_grad=False), make_array(0)
    with record_square(x, y) as tape:
        wp.launch(add_up, 1, [y, loss])
    with pytest.warns(RuntimeWarning, match="kernel 'square' passes it through"):
        tape.backward(loss)


def test_launches_scopes_and_appended_tapes():
    x, y = make_array(2), make_array(0)
    tape = record_square(x, y)
    assert tape.launches[0][:5] == [square, 1, 0, [x], [y]]
    tape.record_scope_begin("again")
    scratch = record_square(y, y)
    tape.launches.extend(scratch.launches)
    tape.record_scope_end()
    assert tape.scopes == [(1, "again", {}), (2, None, None)]
    tape.backward(y)
    assert x.grad.numpy().tolist() == [32]
    tape.launches.pop()
    with pytest.raises(wp.NotSupportedError, match="has been edited"):
        tape.backward(y)


def test_record_launch_adds_only_the_adjoint():
    x, y, tape = make_array(3), make_array(0), wp.Tape()
    tape.record_launch(square, 1, 0, [x], [y], "cpu")
    tape.backward(y)
    assert (x.grad.numpy().tolist(), y.numpy().tolist()) == ([6], [0])


def test_an_adjoint_launch_with_two_adjoints_for_one_array():
    x, seed, gradient = make_array(2, 3), make_array(1, 10), make_array(0, 0)
    wp.launch(square, 2, [x], [x], adj_inputs=[gradient], adj_outputs=[seed], adjoint=True)
    assert (x.list(), gradient.list()) == ([2, 3], [4, 60])


def test_an_input_that_is_assigned_on_the_tape_and_then_given_gradients():
    x, y = make_array(0, 0, requires_grad=False), make_array(0, 0)
    with wp.Tape() as tape:
        x.assign([2, 3])
        x.requires_grad = True
        wp.launch(square, 2, [x, y])
        tape.backward(grads={y: make_array(1, 1)})
        assert x.grad.list() == [4, 6]
        wp.launch(square, 2, [y, y])
    assert len(tape.launches) == 2


def test_a_kernel_without_an_adjoint_that_overwrites_a_recorded_array():
    @wp.kernel(enable_backward=False)
    def increment(x: wp.array[float]):
        x[wp.tid()] += 1.0

    x, y = make_array(2, 3), make_array(0, 0)
    with wp.Tape() as tape:
        wp.launch(square, 2, [x, y])
        wp.launch(increment, 2, [y])
        wp.launch(square, 2, [y, y])
    assert y.list() == [25, 100]
    with pytest.raises(wp.ArgumentError, match="has enable_backward=False and overwrites an array with gradients"):
        tape.backward(grads={y: make_array(1, 1)})


def test_a_tape_in_a_reference_cycle_is_collected():
    tape = wp.Tape()
    tape.record_func(tape.reset, [make_array(1)])
    with pytest.raises(wp.ArgumentError, match="cannot reset a tape during its backward pass"):
        tape.backward()
    reference = weakref.ref(tape)
    del tape
    gc.collect()
    assert reference() is None


def test_a_memory_budget():
    x, loss = make_array(1, -1), make_array(0)
    with wp.Tape(memory_budget=400) as tape:
        for _ in range(20):
            wp.launch(square, 2, [x, x])
        wp.launch(add_up, 2, [x, loss])
    tape.backward(loss)
    assert x.grad.numpy().tolist() == [2**20, -(2**20)]


def test_jvp_and_hvp(device):
    x, y, loss = make_array(1, 2), make_array(0, 0), make_array(0)

    def compute():
        wp.launch(square, 2, [x, y])
        wp.launch(square, 2, [y, y])
        wp.utils.array_scan(y, y)
        wp.launch(add_up, 2, [y, loss])

    assert wp.jvp(compute, {x: make_array(1, 1)})[y].numpy().tolist() == [4, 36]
    columns = wp.jvp(compute, {x: [make_array(1, 0), make_array(0, 1)]})[y]
    assert [each.numpy().tolist() for each in columns] == [[4, 4], [0, 32]]
    assert wp.hvp(compute, loss, {x: make_array(1, -1)})[x].numpy().tolist() == [24, -48]


@pytest.mark.parametrize("is_shared_first", [False, True])
def test_a_host_write_under_jvp_is_an_error(is_shared_first):
    x, y, z = make_array(1, 2), make_array(0, 0), make_array(0, 0)
    view = y.numpy() if is_shared_first else None

    def differentiate(*steps):
        return wp.jvp(lambda: [step() for step in steps], {x: make_array(1, 1)})

    def overwrite():
        (y.numpy() if view is None else view)[0] += 1

    def square_x():
        wp.launch(square, 2, [x, y])

    def square_y():
        wp.launch(square, 2, [y, z])

    for steps in ([square_x, overwrite, square_y], [lambda: wp.copy(y, x), overwrite, lambda: wp.copy(z, y)]):
        with pytest.raises(wp.ArgumentError, match="has no valid tangent, because the host wrote to it"):
            differentiate(*steps)
    with pytest.raises(wp.ArgumentError, match="has no valid tangent"):
        differentiate(square_x, overwrite)[y]
    assert differentiate(square_x, y.numpy, square_y)[z].numpy().tolist() == [4, 32]
    assert differentiate(square_x, overwrite, lambda: y.assign([3, 4]), square_y)[z].numpy().tolist() == [0, 0]
    tangents = differentiate(square_x)
    overwrite()
    assert tangents[y].numpy().tolist() == [2, 4]


def test_tangents_flow_through_a_mesh():
    @wp.kernel
    def measure_height(mesh: wp.uint64, out: wp.array[float]):
        out[0] = wp.mesh_query_ray(mesh, wp.vec3(0.25, 0.25, -1.0), wp.vec3(0.0, 0.0, 1.0), 10.0).t

    points, out = wp.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], dtype=wp.vec3), wp.zeros(1)
    mesh = wp.Mesh(points, wp.array([0, 1, 2], dtype=int))
    direction = wp.array([[0, 0, 1], [0, 0, 0], [0, 0, 4]], dtype=wp.vec3)
    tangents = wp.jvp(lambda: wp.launch(measure_height, 1, [mesh.id, out]), {points: direction})
    assert tangents[out].numpy().tolist() == [1.5]


@wp.func
def raise_to(base: float, exponent: int):
    product = float(1.0)
    for _ in range(exponent):
        product *= base
    return product


power_gradient = wp.grad(raise_to)


def test_grad_in_kernels():
    @wp.kernel
    def differentiate(x: wp.array[float], exponent: int, out: wp.array[float]):
        by_base, _by_exponent = power_gradient(x[0], exponent)
        by_y, by_x = wp.grad(wp.atan2)(x[0], 2.0)
        out[0] = by_base * x[0]
        out[1] = by_y - by_x + wp.grad(wp.length)(wp.vec2(0.0, x[0])).y

    x, out = make_array(2), make_array(0, 0)
    with wp.Tape() as tape:
        wp.launch(differentiate, 1, [x, 3, out])
    assert out.numpy().tolist() == [24, 1.5]
    tape.backward(grads={out: make_array(1, 1)})
    assert x.grad.numpy().tolist() == [12]


def test_the_equilibrium_example():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/equilibrium/equilibrium.py"))
    positions, triangles = example["build_beam"](column_count=6)
    displacements = example["find_equilibrium"](positions, triangles)
    assert not displacements[positions[:, 0] == 0].any()
    assert -0.01 < displacements[-1, 1] < -0.0001
