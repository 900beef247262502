"""Finds the equilibrium of an elastic beam under gravity by Newton's method, from its energy kernel alone.

The gradient comes from a tape, and conjugate gradients solve each Newton step with Hessian-vector products.

    python examples/equilibrium/equilibrium.py [PICTURE.png]
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

import weft as wp

Numbers = np.ndarray[Any, Any]

STIFFNESS, GRAVITY = 2000.0, 3.0


@wp.kernel
def add_energy(
    displacements: wp.array[wp.vec2d],
    rest: wp.array[wp.vec2d],
    triangles: wp.array[wp.vec3i],
    energy: wp.array[wp.float64],
) -> None:
    """Corotated elasticity and gravity. The nodes at x = 0 are clamped."""
    nodes = triangles[wp.tid()]
    before, after = wp.matrix(shape=(3, 2), dtype=wp.float64), wp.matrix(shape=(3, 2), dtype=wp.float64)
    for n in range(3):
        before[n] = rest[nodes[n]]
        after[n] = before[n] + wp.where(before[n].x > 0.0, displacements[nodes[n]], wp.vec2d())
    edges = wp.matrix_from_cols(before[1] - before[0], before[2] - before[0])
    deformation = wp.matrix_from_cols(after[1] - after[0], after[2] - after[0]) * wp.inverse(edges)
    _u, stretches, _v = wp.svd2(deformation)
    strain = stretches - wp.vec2d(1.0)
    dilation = wp.determinant(deformation) - 1.0
    height = (after[0].y + after[1].y + after[2].y) / 3.0
    density = STIFFNESS * (wp.dot(strain, strain) + dilation * dilation) + GRAVITY * height
    energy[0] += 0.5 * wp.abs(wp.determinant(edges)) * density


def build_beam(column_count: int = 32, row_count: int = 4, spacing: float = 0.125) -> tuple[Numbers, Numbers]:
    """Returns the positions of a grid of nodes, and two triangles for each of its cells."""
    index = np.arange((column_count + 1) * (row_count + 1)).reshape(column_count + 1, row_count + 1)
    corners = [corner.ravel() for corner in (index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:])]
    triangles = np.concatenate([np.stack(corners[:3], 1), np.stack([corners[0], *corners[2:]], 1)])
    return spacing * np.indices(index.shape).reshape(2, -1).T, triangles


def solve_conjugate_gradients(multiply: Callable[[Numbers], Numbers], right_side: Numbers, tolerance: float) -> Numbers:
    """Stops early along a direction of negative curvature, so that the result is a descent direction."""
    solution, residual, direction = np.zeros_like(right_side), right_side.copy(), right_side.copy()
    while (squared := np.vdot(residual, residual)) > tolerance**2:
        product = multiply(direction)
        if (curvature := np.vdot(direction, product)) <= 0:
            return solution if solution.any() else right_side
        solution += squared / curvature * direction
        residual -= squared / curvature * product
        direction = residual + np.vdot(residual, residual) / squared * direction
    return solution


def find_equilibrium(positions: Numbers, triangles: Numbers) -> Numbers:
    """Returns the displacement of each node."""
    displacements = wp.zeros(len(positions), dtype=wp.vec2d, requires_grad=True)
    energy = wp.zeros(1, dtype=wp.float64, requires_grad=True)
    arguments = [displacements, wp.array(positions, dtype=wp.vec2d), wp.array(triangles, dtype=wp.vec3i), energy]

    def evaluate() -> None:
        energy.zero_()
        wp.launch(add_energy, len(triangles), arguments)

    def compute_energy(values: Numbers) -> float:
        displacements.assign(values)
        evaluate()
        return float(energy.numpy()[0])

    def multiply_by_hessian(vector: Numbers) -> Any:
        return wp.hvp(evaluate, energy, {displacements: wp.array(vector, dtype=wp.vec2d)})[displacements].numpy()

    for iteration in range(50):
        with wp.Tape() as tape:
            evaluate()
        tape.backward(energy)
        gradient, current = displacements.grad.numpy().copy(), displacements.numpy().copy()
        tape.reset()
        level, norm = energy.numpy()[0], np.linalg.norm(gradient)
        print(f"iteration {iteration}: energy {level:.9f}, gradient {norm:.1e}")
        if norm < 1e-6:
            return current
        step = solve_conjugate_gradients(multiply_by_hessian, -gradient, 0.01 * norm)
        while compute_energy(current + step) > level + 1e-12:
            step /= 2
    raise RuntimeError("Newton's method did not converge")


def save_picture(path: str, positions: Numbers, triangles: Numbers, displacements: Numbers) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 2.6), layout="constrained")
    axes = figure.subplots()
    axes.triplot(*positions.T, triangles, color="0.8", linewidth=0.5)
    lengths = np.linalg.norm(displacements, axis=1)
    mesh = axes.tripcolor(*(positions + displacements).T, triangles, lengths, edgecolors="white", linewidth=0.2)
    figure.colorbar(mesh, label="displacement")
    axes.set_aspect("equal")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    beam = build_beam()
    result = find_equilibrium(*beam)
    print(f"the tip sinks by {-result[-1, 1]:.3f}")
    if len(sys.argv) > 1:
        save_picture(sys.argv[1], *beam, result)
