"""Implicit differentiation in Warp's style: a recorded residual, a solver off the tape, and a custom adjoint."""

import numpy as np
import pytest

import weft as wp


@wp.kernel
def compute_residual(target: wp.array[float], stiffness: wp.array[float], x: wp.array[float], out: wp.array[float]):
    i = wp.tid()
    out[i] = target[i] - stiffness[i] * x[i]


@wp.kernel
def compute_residual_in_a_loop(
    target: wp.array[float], stiffness: wp.array[float], x: wp.array[float], out: wp.array[float]
):
    i = wp.tid()
    force = x[i]
    for j in range(stiffness.shape[0]):
        force *= wp.where(j == i, stiffness[j], 1.0)
    wp.atomic_add(out, i, target[i] - force)


def record_solve(tape, kernel, target, stiffness, x):
    """Records `x = target / stiffness`."""
    residual = wp.zeros_like(x)
    with tape:
        wp.launch(kernel, len(x), [target, stiffness, x, residual])
    x.assign(target.numpy() / stiffness.numpy())

    def solve_adjoint():
        residual.grad.assign(x.grad.numpy() / stiffness.numpy())
        x.grad.zero_()

    tape.record_func(solve_adjoint, [residual, x])


@pytest.mark.parametrize("kernel", [compute_residual, compute_residual_in_a_loop], ids=lambda each: each.key)
@pytest.mark.parametrize("is_guess_recorded", [False, True])
def test_the_residual_is_differentiated_at_the_solution(device, kernel, is_guess_recorded):
    target, stiffness = (wp.array(each, float, requires_grad=True) for each in ([8, 16], [2, 4]))
    first, second, tape = wp.zeros_like(target), wp.zeros_like(target), wp.Tape()
    if is_guess_recorded:
        with tape:
            first.zero_()
    record_solve(tape, kernel, target, stiffness, first)
    record_solve(tape, kernel, first, stiffness, second)
    tape.backward(grads={second: wp.ones(2)})
    assert second.numpy().tolist() == [2, 1]
    np.testing.assert_allclose(stiffness.grad.numpy(), [-2 * 8 / 2**3, -2 * 16 / 4**3])


def test_a_memory_budget_is_rejected():
    target, stiffness, x = (wp.ones(2, requires_grad=True) for _ in range(3))
    with pytest.raises(wp.ArgumentError, match="which a tape with a memory budget cannot follow"):
        record_solve(wp.Tape(memory_budget=1 << 20), compute_residual, target, stiffness, x)
