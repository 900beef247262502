"""Gradients through views of one array."""

import itertools

import numpy as np

import weft as wp


@wp.kernel
def square_rows(state: wp.array2d[float], result: wp.array2d[float]):
    row = wp.tile_load(state[wp.tid()], 2)
    wp.tile_store(result[wp.tid()], wp.tile_map(wp.mul, row, row))


@wp.kernel
def square(state: wp.array2d[float], result: wp.array2d[float]):
    i, j = wp.tid()
    result[i, j] = state[i, j] * state[i, j]


def test_tile_kernel_steps_along_an_inner_axis(device):
    start = np.linspace(0.5, 1.5, 6, dtype=np.float32).reshape(3, 2)
    states = wp.array(np.stack([start, 0 * start, 0 * start], axis=1), requires_grad=True)
    with wp.Tape() as tape:
        for step in range(2):
            wp.launch_tiled(square_rows, 3, [states[:, step], states[:, step + 1]], block_dim=32)
    states.grad[:, 2].fill_(1)
    tape.backward()
    np.testing.assert_allclose(states.grad.numpy()[:, 0], 4 * start**3, rtol=1e-6)


def test_interleaved_views_are_overwritten_and_read_in_any_order():
    values = np.linspace(0.5, 1.5, 18, dtype=np.float32).reshape(3, 6)
    blocks = [np.s_[:, 0:2], np.s_[::-1, 3:1:-1], np.s_[:, 4:6]]
    for first, second, third in itertools.permutations(blocks):
        states = wp.array(values, requires_grad=True)
        with wp.Tape() as tape:
            for source, target in ((first, second), (second, third), (third, first)):
                wp.launch(square, (3, 2), [states[source], states[target]])
        states.grad[first].fill_(1)
        tape.backward()
        expected = np.zeros_like(values)
        expected[first] = 8 * values[first] ** 7
        np.testing.assert_allclose(states.grad.numpy(), expected, rtol=1e-5)


def test_a_view_that_the_tape_never_used_receives_its_seed():
    x = wp.zeros((1, 2), requires_grad=True)
    with wp.Tape() as tape:
        flat = x.flatten()
    tape.backward(grads={flat: wp.array([1, 2], float)})
    assert x.grad.numpy().tolist() == [[1, 2]]
