"""Times forward mode and Hessian-vector products beside the plain launch, the gradient and JAX, and a tape
with a memory budget, on the CPU.

PYTHONPATH=build/python python -m benchmarks.derivatives
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import weft as wp

SIZE = 1 << 18
STEP_COUNT = 32


@wp.kernel
def add_spring_energy(x: wp.array[wp.vec3], nodes: wp.array[wp.vec4i], loss: wp.array[float]) -> None:
    ends = nodes[wp.tid()]
    stretch = wp.length(x[ends[0]] - x[ends[1]]) - 1.0
    loss[0] += stretch * stretch


def compute_spring_energy(x: Any, nodes: Any) -> Any:
    return jnp.sum((jnp.linalg.norm(x[nodes[:, 0]] - x[nodes[:, 1]], axis=1) - 1) ** 2)


@wp.kernel
def add_solid_energy(x: wp.array[wp.vec3], nodes: wp.array[wp.vec4i], loss: wp.array[float]) -> None:
    corners = nodes[wp.tid()]
    origin = x[corners[0]]
    edges = wp.matrix_from_rows(x[corners[1]] - origin, x[corners[2]] - origin, x[corners[3]] - origin)
    squared, dilation = wp.ddot(edges, edges), wp.determinant(edges) - 1.0
    loss[0] += squared + dilation * dilation - wp.log(squared + 1.0)


def compute_solid_energy(x: Any, nodes: Any) -> Any:
    a, b, c = (x[nodes[:, n]] - x[nodes[:, 0]] for n in (1, 2, 3))
    squared, dilation = jnp.sum(a * a + b * b + c * c, axis=1), jnp.sum(a * jnp.cross(b, c), axis=1) - 1
    return jnp.sum(squared + dilation * dilation - jnp.log(squared + 1))


@wp.kernel
def add_pendulum_loss(x: wp.array[wp.vec3], nodes: wp.array[wp.vec4i], loss: wp.array[float]) -> None:
    state = x[wp.tid()]
    angle, speed = state.x, state.y
    for _ in range(STEP_COUNT):
        speed -= 0.05 * state.z * wp.sin(angle)
        angle += 0.05 * speed
    loss[0] += angle * angle


def compute_pendulum_loss(x: Any, nodes: Any) -> Any:
    def advance(_: Any, state: Any) -> Any:
        speed = state[1] - 0.05 * x[:, 2] * jnp.sin(state[0])
        return state[0] + 0.05 * speed, speed

    return jnp.sum(jax.lax.fori_loop(0, STEP_COUNT, advance, (x[:, 0], x[:, 1]))[0] ** 2)


def measure_milliseconds(work: Callable[[], object]) -> float:
    """The median of 11 calls, after 5 that compile and warm up."""
    times = []
    for _ in range(16):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[5:])


def measure_workload(kernel: Any, reference: Callable[[Any, Any], Any]) -> list[float]:
    """The times of a launch, a tangent, a gradient and a Hessian-vector product, then of JAX's two products."""
    random = np.random.default_rng(0)
    points, vector = random.random((2, SIZE, 3), dtype=np.float32)
    indices = ((np.arange(SIZE)[:, None] + [0, 1, 64, 4096] + random.integers(8, size=(SIZE, 1))) % SIZE).astype("i4")
    x, v = wp.array(points, dtype=wp.vec3, requires_grad=True), wp.array(vector, dtype=wp.vec3)
    nodes, loss, tape = wp.array(indices, dtype=wp.vec4i), wp.zeros(1, requires_grad=True), wp.Tape()

    def launch() -> None:
        wp.launch(kernel, SIZE, [x, nodes, loss])

    def compute_gradient() -> None:
        tape.reset()
        with tape:
            launch()
        tape.backward(loss)

    operands = [jnp.asarray(each) for each in (points, vector, indices)]
    jax_jvp = jax.jit(lambda x, v, nodes: jax.jvp(lambda x: reference(x, nodes), [x], [v]))
    jax_hvp = jax.jit(lambda x, v, nodes: jax.jvp(jax.grad(lambda x: reference(x, nodes)), [x], [v])[1])
    expected = np.asarray(jax_hvp(*operands))
    np.testing.assert_allclose(wp.hvp(launch, loss, {x: v})[x].numpy(), expected, atol=1e-3 * abs(expected).max())
    works = [launch, lambda: wp.jvp(launch, {x: v}), compute_gradient, lambda: wp.hvp(launch, loss, {x: v})]
    works += [lambda: jax.block_until_ready(jax_jvp(*operands)), lambda: jax.block_until_ready(jax_hvp(*operands))]
    return [measure_milliseconds(work) for work in works]


@wp.kernel
def advance_pendulums(states: wp.array[wp.vec2]) -> None:
    state = states[wp.tid()]
    speed = state.y - 0.001 * wp.sin(state.x)
    states[wp.tid()] = wp.vec2(state.x + 0.001 * speed, speed)


def differentiate_simulation(step_count: int, budget: int | None) -> tuple[int, float, bytes]:
    """The bytes that the tape saves, the processor time of both passes, and the gradient."""
    states = wp.array(np.random.default_rng(0).random((8192, 2)), dtype=wp.vec2, requires_grad=True)
    start = time.process_time()
    with wp.Tape(memory_budget=budget) as tape:
        for _ in range(step_count):
            wp.launch(advance_pendulums, len(states), [states])
    tape.backward(grads={states: wp.ones_like(states)})
    return tape._handle.saved_bytes(), time.process_time() - start, states.grad.numpy().tobytes()


def measure_checkpoints() -> None:
    for budget in (None, 1 << 30):
        differentiate_simulation(2, budget)
    unlimited_bytes, unlimited_seconds, expected = differentiate_simulation(10_000, None)
    saved_bytes, seconds, gradient = differentiate_simulation(10_000, unlimited_bytes // 20)
    assert gradient == expected
    print(f"10,000 steps: {unlimited_bytes / 1e6:.1f} MB in {unlimited_seconds:.2f} s without a budget;", end=" ")
    print(f"{saved_bytes / 1e6:.1f} MB in {seconds:.2f} s with a twentieth of that as the budget")


def main() -> None:
    workloads = {
        "springs": (add_spring_energy, compute_spring_energy),
        "solid": (add_solid_energy, compute_solid_energy),
        "pendulums": (add_pendulum_loss, compute_pendulum_loss),
    }
    print("| ms | launch | `jvp` | gradient | `hvp` | JAX `jvp` | JAX `hvp` |")
    print("| --- |" + " ---: |" * 6)
    with wp.ScopedDevice("cpu"):
        for name, (kernel, reference) in workloads.items():
            print(f"| {name} |", " | ".join(f"{each:.2f}" for each in measure_workload(kernel, reference)), "|")
        measure_checkpoints()


if __name__ == "__main__":
    main()
