"""Launches, graphs and tapes."""

import threading

import numpy as np
import pytest

import weft as wp


@wp.kernel
def axpy(a: float, x: wp.array[float], y: wp.array[float]):
    i = wp.tid()
    y[i] += a * x[i]


@wp.kernel
def energy(x: wp.array[float], loss: wp.array[float]):
    i = wp.tid()
    wp.atomic_add(loss, 0, x[i] * x[i])


def test_arguments_convert():
    @wp.kernel
    def k(n: wp.uint8, d: wp.float64, v: wp.vec2, flag: bool, none: wp.array[int], out: wp.array2d[wp.vec2d]):
        i, j = wp.tid()
        if flag and not none:
            out[i, j] = wp.vec2d(wp.float64(n) + d, wp.float64(v[1]))

    out = np.zeros((2, 3, 2))
    wp.launch(k, np.array([2, 3]), [np.int64(3), wp.float32(0.5), [1, 2], np.True_, None], [out])
    assert (out == [3.5, 2]).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("1.0, x", "takes 'a', 'x' and 'y', but was given 2 arguments"),
        ("'one', x, x", "argument 'a': expected float32, got a Python str"),
        ("x, x, x", r"argument 'a': expected float32, got array\[float32\]"),
        ("1.0, [1.0], x", r"argument 'x': expected array\[float32\], got a Python list"),
        ("1.0, wp.zeros(1, int), x", r"argument 'x': expected array\[float32\], got array\[int32\]"),
        ("1.0, np.zeros(1), x", r"argument 'x': float64 of shape \(1,\) is not an array of float32"),
        ("1.0, fixed, fixed", "argument 'y': the kernel writes to it, but the array is read-only"),
    ],
)
def test_wrong_arguments(arguments, message):
    scope = globals() | {"x": wp.zeros(1), "fixed": np.frombuffer(bytes(4), np.float32)}
    with pytest.raises(wp.ArgumentError, match=message):
        wp.launch(axpy, 1, eval(arguments, scope))


def test_recorded_commands_and_graphs(device):
    x, y = wp.ones(3), wp.zeros(3)
    command = wp.launch(axpy, 3, [1.0, x, y], record_cmd=True)
    command.launch()
    with wp.ScopedCapture() as capture:
        command.launch()
        command.set_param_by_name("a", 10.0)
        command.set_dim(1)
        command.launch()
        scratch = wp.zeros(3)
        wp.launch(axpy, 3, [1.0, y, scratch])
    assert y.list() == [1, 1, 1]
    for _ in range(2):
        wp.capture_launch(capture.graph)
    assert y.list() == scratch.list() == [23, 3, 3]


def test_a_replay_does_not_zero_an_empty_array():
    ones = wp.ones(3)
    with wp.ScopedCapture() as capture:
        total = wp.empty(3)
        wp.launch(axpy, 3, [1.0, ones, total])
    for _ in range(2):
        wp.capture_launch(capture.graph)
    assert total.list() == [2, 2, 2]


def test_conditional_graphs():
    left, steps = wp.zeros(1), wp.zeros(1)

    def step(one):
        wp.launch(axpy, 1, [-1.0, one, left])
        wp.launch(axpy, 1, [1.0, one, steps])

    with wp.ScopedCapture() as capture:
        wp.capture_while(left, step, one=wp.ones(1))
        wp.capture_if(left, on_false=lambda: left.fill_(2))
    for _ in range(3):
        wp.capture_launch(capture.graph)
    assert steps.list() == [4]


def test_streams_and_events(device):
    x, y, other = wp.ones(2), wp.zeros(2), wp.Stream()
    start = wp.record_event(wp.Event(enable_timing=True))
    with wp.ScopedStream(other):
        assert wp.get_stream() is other
        wp.launch(axpy, 2, [2.0, x, y])
    wp.wait_stream(other)
    wp.launch(axpy, 2, [1.0, y, x], stream=wp.get_stream())
    end = wp.record_event(wp.Event(enable_timing=True))
    wp.synchronize()
    assert x.list() == [3, 3]
    assert wp.get_event_elapsed_time(start, end) >= 0


def test_a_launch_lets_other_threads_run():
    @wp.kernel
    def wait(flags: wp.array[int]):
        wp.atomic_add(flags, 0, 1)
        while wp.atomic_add(flags, 1, 0) == 0:
            pass

    flags = np.zeros(2, np.int32)
    waiter = threading.Thread(target=wp.launch, args=(wait, 1, [flags]))
    waiter.start()
    while not flags[0]:
        assert waiter.is_alive()
    flags[1] = 1
    waiter.join()


def test_threads_compile_one_kernel_at_once():
    offset = 3

    @wp.kernel
    def k(out: wp.array[int]):
        wp.atomic_add(out, 0, wp.static(offset) + offset)

    out = wp.zeros(1, int)
    threads = [threading.Thread(target=wp.launch, args=(k, 1, [out]), kwargs={"block_dim": n + 1}) for n in range(6)]
    for action in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            action(thread)
    assert out.list() == [36]


def test_tape(device):
    x = wp.array([1, 2], float, requires_grad=True)
    with wp.Tape() as tape:
        y, loss = wp.ones(2, requires_grad=True), wp.zeros(1, requires_grad=True)
        wp.launch(axpy, 2, [3.0, wp.clone(x), y])
        wp.launch(energy, 2, [y, loss])
    tape.backward(loss)
    assert (x.grad.list(), y.grad.list()) == ([24, 42], [8, 14])
    tape.zero()
    tape.backward(grads={loss: wp.full(1, 0.5)})
    assert x.grad.list() == [12, 21]
    assert tape.gradients[y] is y.grad
    tape.reset()
    assert x.grad.list() == [0, 0]


def test_custom_gradients():
    slope = 7.0

    @wp.func
    def f(x: float):
        return x

    @wp.kernel
    def k(x: wp.array[float], y: wp.array[float]):
        y[0] = f(x[0])

    x, y, z = (wp.ones(1, requires_grad=True) for _ in range(3))
    wp.launch(k, 1, [x, y])

    @wp.func_grad(f)
    def adjoint(x: float, seed: float):
        wp.adjoint[x] += slope * seed

    with wp.Tape() as tape:
        wp.launch(k, 1, [x, y])
        wp.launch(axpy, 1, [100.0, y, z], record_tape=False)
        tape.record_func(lambda: wp.launch(axpy, 1, [2.0, z.grad, y.grad]), [y, z])
    tape.backward(z)
    assert x.grad.list() == [14]


def test_adjoint_launches(device):
    x, loss, gradient = wp.array([1, 2], float), wp.zeros(1), wp.zeros(4)
    wp.launch(energy, 2, [x], [loss], [gradient[::2]], [wp.ones(1)], adjoint=True)
    assert (gradient.list(), loss.list()) == ([2, 0, 4, 0], [0])


@pytest.mark.parametrize(
    "make", [lambda x: wp.optim.Adam([x], lr=0.1), lambda x: wp.optim.SGD([x], lr=0.1, momentum=0.5, nesterov=True)]
)
def test_optimising_with_a_tape_in_graphs(make):
    x, loss = wp.array([1, -2], float, requires_grad=True), wp.zeros(1, requires_grad=True)
    tape, optimiser = wp.Tape(), make(x)
    with wp.ScopedCapture() as forward:
        loss.zero_()
        with tape:
            wp.launch(energy, 2, [x, loss])
    with wp.ScopedCapture() as backward:
        tape.backward(loss)
    for _ in range(150):
        wp.capture_launch(forward.graph)
        wp.capture_launch(backward.graph)
        assert x.grad.numpy() == pytest.approx(2 * x.numpy())
        optimiser.step([x.grad])
        tape.zero()
    assert loss.list()[0] < 1e-4


def test_timer(capsys):
    times = {}
    with wp.ScopedTimer("outer", dict=times) as timer, wp.ScopedTimer("off", active=False):
        pass
    assert times == {"outer": [timer.elapsed]}
    assert capsys.readouterr().out == f"outer took {timer.elapsed:.2f} ms\n"


@wp.kernel
def square_into(x: wp.array[float], y: wp.array[float]):
    y[0] = x[0] * x[0]


def test_input_that_is_assigned_on_the_tape_has_a_gradient(device):
    x, y, z = (wp.zeros(1, requires_grad=True) for _ in range(3))
    with wp.Tape() as tape:
        x.assign([3])
        wp.launch(square_into, 1, [x, y])
        x[:1].fill_(5.0)
        wp.launch(square_into, 1, [x, z])
    tape.backward(grads={y: wp.ones(1), z: wp.ones(1)})
    assert x.grad.list() == [6]


def test_kernel_without_backward_writes_constants(device):
    @wp.kernel(enable_backward=False)
    def double_into(x: wp.array[float], y: wp.array[float]):
        y[0] = 2.0 * x[0]

    @wp.kernel
    def multiply_into(x: wp.array[float], y: wp.array[float], z: wp.array[float]):
        z[0] = x[0] * y[0]

    x, y, z = (wp.full(1, 3.0, requires_grad=True) for _ in range(3))
    with wp.Tape() as tape:
        wp.launch(double_into, 1, [x, y])
        wp.launch(multiply_into, 1, [x, y, z])
    with pytest.warns(RuntimeWarning, match="double_into' has enable_backward=False, so no gradient flows through it"):
        tape.backward(z)
    assert (z.list(), x.grad.list()) == ([18], [6])


@pytest.mark.parametrize(
    ("dtype", "argument", "expected"),
    [
        (wp.bool, 64, True),
        (wp.bool, 0.5, True),
        (wp.bool, 0, False),
        (wp.float32, 2**31 - 1, 2.0**31),
        (wp.float32, -1e300, -np.inf),
        (wp.float16, 2049, 2048.0),
        (wp.uint32, -1, 2**32 - 1),
        (wp.int32, 0xFFFFFFFF, -1),
        (wp.uint64, 2**64 - 1, 2**64 - 1),
    ],
)
def test_a_scalar_argument_converts_as_in_ctypes(dtype, argument, expected):
    @wp.kernel
    def store(value: dtype, result: wp.array[dtype]):
        result[0] = value

    result = wp.zeros(1, dtype)
    wp.launch(store, 1, [argument, result])
    assert result.numpy()[0] == expected


def test_module_options_belong_to_the_unique_module():
    @wp.kernel(module="unique", module_options={"deterministic": wp.DeterministicMode.RUN_TO_RUN})
    def empty():
        pass

    assert empty.module.options["deterministic"] == wp.DeterministicMode.RUN_TO_RUN
    assert not wp.get_module_options()["deterministic"]
