"""Everyday kernels: bound by memory, by arithmetic, and by loops whose lanes diverge."""

import math
from pathlib import Path

import numpy as np
from numba import prange

from benchmarks.toolkit import F, parallel
from benchmarks.workload import Array, Builder, Workload


def particles(rng: np.random.Generator, scale: float) -> Workload:
    source = """
@wp.kernel
def k(dt: float, x: wp.array[wp.vec3], v: wp.array[wp.vec3]):
    i = wp.tid()
    velocity = v[i] + wp.vec3(0.0, -9.8, 0.0) * dt
    if x[i].y < 0.0:
        velocity.y = wp.abs(velocity.y)
    v[i] = velocity
    x[i] = x[i] + velocity * dt
"""

    def reference(dt: np.float32, x: Array, v: Array) -> None:
        for i in prange(len(x)):
            up = v[i, 1] - F(9.8) * dt
            v[i, 1] = abs(up) if x[i, 1] < 0 else up
            for axis in range(3):
                x[i, axis] += v[i, axis] * dt

    n = int(2_000_000 * scale)
    x, v = rng.standard_normal((2, n, 3), F)
    return Workload(source, (n,), {"dt": 0.01, "x": x, "v": v}, reference=parallel(reference))


def wave(rng: np.random.Generator, scale: float) -> Workload:
    source = """
@wp.kernel
def k(u: wp.array2d[float], previous: wp.array2d[float], following: wp.array2d[float]):
    i, j = wp.tid()
    if 0 < i and i < u.shape[0] - 1 and 0 < j and j < u.shape[1] - 1:
        following[i, j] = u[i, j] - previous[i, j] + 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
"""

    def reference(u: Array, previous: Array, following: Array) -> None:
        for i in prange(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                around = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1]
                following[i, j] = u[i, j] - previous[i, j] + F(0.25) * around

    n = int(2000 * math.sqrt(scale))
    u, previous = rng.random((2, n, n), F)
    arguments = {"u": u, "previous": previous, "following": np.zeros_like(u)}
    return Workload(source, (n, n), arguments, reference=parallel(reference))


def potential(rng: np.random.Generator, scale: float) -> Workload:
    source = """
@wp.kernel
def k(atoms: wp.array[wp.vec4], energy: wp.array[float]):
    i = wp.tid()
    total = float(0.0)
    for j in range(atoms.shape[0]):
        d = atoms[i] - atoms[j]
        r = wp.length(wp.vec3(d.x, d.y, d.z)) + 0.05
        total += atoms[j].w * wp.exp(-r) / r
    energy[i] = total
"""

    def reference(atoms: Array, energy: Array) -> None:
        for i in prange(len(atoms)):
            total = F(0)
            for j in range(len(atoms)):
                x, y, z = atoms[i, 0] - atoms[j, 0], atoms[i, 1] - atoms[j, 1], atoms[i, 2] - atoms[j, 2]
                r = np.sqrt(x * x + y * y + z * z) + F(0.05)
                total += atoms[j, 3] * np.exp(-r) / r
            energy[i] = total

    n = int(3000 * math.sqrt(scale))
    return Workload(
        source, (n,), {"atoms": rng.random((n, 4), F), "energy": np.zeros(n, F)}, reference=parallel(reference)
    )


def ray_march(_rng: np.random.Generator, scale: float) -> Workload:
    """The example scene. A ray that grazes the fractal turns one rounding into another colour."""
    scene = Path(__file__).parents[2] / "examples/render/scene.py"
    height = int(240 * math.sqrt(scale))
    arguments: dict[str, Array | int] = {"samples": 1, "image": np.zeros((height, 2 * height, 3), np.uint8)}
    return Workload(scene.read_text().replace("def render(", "def k("), (height, 2 * height), arguments, outliers=0.1)


WORKLOADS: dict[str, Builder] = {"particles": particles, "wave": wave, "potential": potential, "ray_march": ray_march}
