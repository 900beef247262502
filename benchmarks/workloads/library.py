"""Kernels that spend their time in builtins: decompositions, rotations, random numbers and noise."""

from functools import partial

import numpy as np

from benchmarks.toolkit import zeros
from benchmarks.workload import Builder, Workload

POLAR = """
@wp.kernel
def k(a: wp.array[wp.mat33], rotation: wp.array[wp.mat33], stretch: wp.array[wp.vec3]):
    i = wp.tid()
    u, sigma, v = wp.svd3(a[i])
    rotation[i] = u * wp.transpose(v)
    stretch[i] = sigma
"""

ROTATIONS = """
@wp.kernel
def k(a: wp.array[wp.quat], b: wp.array[wp.quat], spin: wp.array[wp.vec3], out: wp.array[wp.vec3]):
    i = wp.tid()
    step = wp.quat_from_axis_angle(wp.normalize(spin[i]), 0.1 * wp.length(spin[i]))
    q = wp.normalize(step * wp.quat_slerp(a[i], b[i], 0.3))
    out[i] = wp.quat_rotate(wp.quat_from_matrix(wp.quat_to_matrix(q)), spin[i])
"""

SAMPLES = """
@wp.kernel
def k(seed: int, out: wp.array[wp.vec3]):
    state = wp.rand_init(seed, wp.tid())
    total = wp.vec3()
    for _ in range(4):
        total += wp.sample_unit_sphere(state) * wp.randn(state) + wp.vec3(wp.randf(state))
    out[wp.tid()] = total
"""

UNIFORM = """
@wp.kernel
def k(seed: int, out: wp.array[float]):
    state = wp.rand_init(seed, wp.tid())
    total = float(0.0)
    for _ in range(32):
        total += wp.randf(state)
    out[wp.tid()] = total
"""

NOISE = """
@wp.kernel
def k(p: wp.array[wp.vec3], out: wp.array[float]):
    out[wp.tid()] = wp.noise(wp.rand_init(7), p[wp.tid()])
"""

CURL = """
@wp.kernel
def k(p: wp.array[wp.vec3], out: wp.array[wp.vec3]):
    out[wp.tid()] = wp.curlnoise(wp.rand_init(7), p[wp.tid()], wp.uint32(2))
"""


def polar(rng: np.random.Generator, scale: float) -> Workload:
    """Deformation gradients, as in a material point method."""
    n = int(500_000 * scale)
    a = (np.eye(3) + rng.uniform(-0.3, 0.3, (n, 3, 3))).astype(np.float32)
    u, sigma, v = np.linalg.svd(a.astype(np.float64))
    arguments = {"a": a, "rotation": zeros(n, 3, 3), "stretch": zeros(n, 3)}
    # Warp's iteration stops short of convergence for a few matrices.
    return Workload(POLAR, (n,), arguments, {"rotation": u @ v, "stretch": sigma}, tolerance=1e-3, outliers=0.01)


def rotations(rng: np.random.Generator, scale: float) -> Workload:
    n = int(1_000_000 * scale)
    ends = rng.standard_normal((2, n, 4), np.float32)
    a, b = ends / np.linalg.norm(ends, axis=2, keepdims=True)
    arguments = {"a": a, "b": b, "spin": rng.standard_normal((n, 3), np.float32), "out": zeros(n, 3)}
    return Workload(ROTATIONS, (n,), arguments, outliers=1e-5)


def draws(_: np.random.Generator, scale: float, source: str, components: tuple[int, ...]) -> Workload:
    n = int(500_000 * scale)
    return Workload(source, (n,), {"seed": 42, "out": zeros(n, *components)})


def field(rng: np.random.Generator, scale: float, source: str, count: int, components: tuple[int, ...]) -> Workload:
    n = int(count * scale)
    points = rng.uniform(-50, 50, (n, 3)).astype(np.float32)
    return Workload(source, (n,), {"p": points, "out": zeros(n, *components)})


WORKLOADS: dict[str, Builder] = {
    "library_svd3": polar,
    "library_quaternion": rotations,
    "library_random_uniform": partial(draws, source=UNIFORM, components=()),
    "library_random_shapes": partial(draws, source=SAMPLES, components=(3,)),
    "library_noise": partial(field, source=NOISE, count=1_000_000, components=()),
    "library_curlnoise": partial(field, source=CURL, count=200_000, components=(3,)),
}
