"""Data that is not one flat run of scalars: structs, matrices, views, short rows, indexed and fabric arrays."""

import math

import numpy as np
from numba import prange

from benchmarks.toolkit import (
    F,
    clamp,
    dot,
    length,
    load,
    mul,
    parallel,
    rotate,
    store,
    sub,
    uniform,
    unit_vectors,
    zeros,
)
from benchmarks.workload import Array, Builder, Fabric, Indexed, View, Workload, backward


def sparks(rng: np.random.Generator, scale: float) -> Workload:
    """An array of structs, updated in place."""
    source = """
@wp.struct
class Spark:
    position: wp.vec3
    velocity: wp.vec3
    age: float
    drag: float
    bounces: int

@wp.kernel
def k(dt: float, sparks: wp.array[Spark]):
    i = wp.tid()
    s = sparks[i]
    s.velocity = s.velocity * (1.0 - s.drag * dt) + wp.vec3(0.0, 0.0, -9.8 * dt)
    s.position = s.position + s.velocity * dt
    if s.position[2] < 0.0 and s.velocity[2] < 0.0:
        s.velocity = wp.cw_mul(s.velocity, wp.vec3(0.8, 0.8, -0.5))
        s.bounces += 1
    s.age += dt
    sparks[i] = s
"""

    def reference(dt: np.float32, sparks: Array) -> None:
        for i in prange(len(sparks)):
            s = sparks[i]
            keep = F(1) - s.drag * dt
            x, y, z = s.velocity[0] * keep, s.velocity[1] * keep, s.velocity[2] * keep - F(9.8) * dt
            s.position[0] += x * dt
            s.position[1] += y * dt
            s.position[2] += z * dt
            if s.position[2] < 0 and z < 0:
                x, y, z = x * F(0.8), y * F(0.8), z * F(-0.5)
                s.bounces += 1
            s.velocity[0], s.velocity[1], s.velocity[2] = x, y, z
            s.age += dt

    n = int(4_000_000 * scale)
    records = np.zeros(n, [("position", F, 3), ("velocity", F, 3), ("age", F), ("drag", F), ("bounces", np.int32)])
    records["position"], records["velocity"] = uniform(rng, -0.2, 2, n, 3), uniform(rng, -3, 3, n, 3)
    records["drag"] = rng.random(n, F)
    return Workload(source, (n,), {"dt": 0.01, "sparks": records}, outliers=1e-5, reference=parallel(reference))


def covariance(rng: np.random.Generator, scale: float) -> Workload:
    """The prediction step of many Kalman filters."""
    source = """
@wp.kernel
def k(noise: float, model: wp.array[wp.mat44], prior: wp.array[wp.mat44], predicted: wp.array[wp.mat44]):
    i = wp.tid()
    f = model[i]
    predicted[i] = f * prior[i] * wp.transpose(f) + noise * wp.identity(4, dtype=float)
"""

    def reference(noise: np.float32, model: Array, prior: Array, predicted: Array) -> None:
        for i in prange(len(model)):
            f, p = model[i], prior[i]
            for r in range(4):
                a = f[r, 0] * p[0, 0] + f[r, 1] * p[1, 0] + f[r, 2] * p[2, 0] + f[r, 3] * p[3, 0]
                b = f[r, 0] * p[0, 1] + f[r, 1] * p[1, 1] + f[r, 2] * p[2, 1] + f[r, 3] * p[3, 1]
                c = f[r, 0] * p[0, 2] + f[r, 1] * p[1, 2] + f[r, 2] * p[2, 2] + f[r, 3] * p[3, 2]
                d = f[r, 0] * p[0, 3] + f[r, 1] * p[1, 3] + f[r, 2] * p[2, 3] + f[r, 3] * p[3, 3]
                for s in range(4):
                    predicted[i, r, s] = a * f[s, 0] + b * f[s, 1] + c * f[s, 2] + d * f[s, 3]
                predicted[i, r, r] += noise

    n = int(400_000 * scale)
    model, prior = rng.random((2, n, 4, 4), F)
    arguments = {"noise": 0.25, "model": model, "prior": prior, "predicted": zeros(n, 4, 4)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def transpose(rng: np.random.Generator, scale: float) -> Workload:
    """The symmetric part of a matrix, which reads it along both axes."""
    source = """
@wp.kernel
def k(a: wp.array2d[float], symmetric: wp.array2d[float]):
    i, j = wp.tid()
    symmetric[i, j] = 0.5 * (a[i, j] + a[j, i])
"""

    def reference(a: Array, symmetric: Array) -> None:
        for i in prange(len(a)):
            for j in range(len(a)):
                symmetric[i, j] = F(0.5) * (a[i, j] + a[j, i])

    n = int(2200 * math.sqrt(scale))
    return Workload(
        source, (n, n), {"a": rng.random((n, n), F), "symmetric": zeros(n, n)}, reference=parallel(reference)
    )


def column_views(rng: np.random.Generator, scale: float) -> Workload:
    """Each thread hands strided views of its own column to a function."""
    source = """
@wp.func
def distance(a: wp.array[float], b: wp.array[float]):
    total = float(0.0)
    for t in range(a.shape[0]):
        d = a[t] - b[t]
        total += d * d
    return total

@wp.kernel
def k(samples: wp.array2d[float], roughness: wp.array[float]):
    channel = wp.tid()
    roughness[channel] = distance(samples[0::2, channel], samples[1::2, channel])
"""

    def reference(samples: Array, roughness: Array) -> None:
        for channel in prange(len(roughness)):
            a, b = samples[0::2, channel], samples[1::2, channel]
            total = F(0)
            for t in range(len(a)):
                total += (a[t] - b[t]) * (a[t] - b[t])
            roughness[channel] = total

    n = int(200_000 * scale)
    return Workload(
        source, (n,), {"samples": rng.random((64, n), F), "roughness": zeros(n)}, reference=parallel(reference)
    )


def strided(rng: np.random.Generator, scale: float) -> Workload:
    """The host keeps positions and velocities interleaved, and passes every other row."""
    source = """
@wp.kernel
def k(centre: float, x: wp.array[wp.vec3], pull: wp.array[wp.vec3]):
    i = wp.tid()
    d = wp.vec3(centre) - x[i]
    pull[i] = wp.normalize(d) / (wp.length_sq(d) + 0.1)
"""

    def reference(centre: np.float32, x: Array, pull: Array) -> None:
        for i in prange(len(x)):
            d = sub((centre, centre, centre), load(x, i))
            store(pull, i, mul(d, F(1) / (length(d) * (dot(d, d) + F(0.1)))))

    n = int(3_000_000 * scale)
    arguments = {"centre": 2.0, "x": View(rng.random((2 * n, 3), F), "[::2]"), "pull": zeros(n, 3)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def column_major(rng: np.random.Generator, scale: float) -> Workload:
    """A kernel written for row-major arrays, given transposed ones."""
    source = """
@wp.kernel
def k(height: wp.array2d[float], slope: wp.array2d[float]):
    i, j = wp.tid()
    here = height[i, j]
    slope[i, j] = wp.length(wp.vec2(height[i + 1, j] - here, height[i, j + 1] - here))
"""

    def reference(height: Array, slope: Array) -> None:
        for i in prange(slope.shape[0]):
            for j in range(slope.shape[1]):
                down, across = height[i + 1, j] - height[i, j], height[i, j + 1] - height[i, j]
                slope[i, j] = np.sqrt(down * down + across * across)

    n = int(2000 * math.sqrt(scale))
    arguments = {"height": View(rng.random((n + 1, n + 1), F), ".T"), "slope": View(zeros(n, n), ".T")}
    return Workload(source, (n, n), arguments, reference=parallel(reference))


def tone_map(rng: np.random.Generator, scale: float) -> Workload:
    """A thread for each channel of each pixel, so the grid's last axis is 3 long."""
    source = """
@wp.kernel
def k(image: wp.array3d[float], balance: wp.array[float], shown: wp.array3d[float]):
    y, x, c = wp.tid()
    v = image[y, x, c] * balance[c]
    shown[y, x, c] = wp.sqrt(wp.clamp(v * (2.5 * v + 0.03) / (v * (2.4 * v + 0.6) + 0.14), 0.0, 2.0))
"""

    def reference(image: Array, balance: Array, shown: Array) -> None:
        for y in prange(image.shape[0]):
            for x in range(image.shape[1]):
                for c in range(image.shape[2]):
                    v = image[y, x, c] * balance[c]
                    curve = v * (F(2.5) * v + F(0.03)) / (v * (F(2.4) * v + F(0.6)) + F(0.14))
                    shown[y, x, c] = np.sqrt(clamp(curve, F(0), F(2)))

    n = int(1200 * math.sqrt(scale))
    arguments = {"image": uniform(rng, 0.01, 4, n, n, 3), "balance": uniform(rng, 0.8, 1.2, 3), "shown": zeros(n, n, 3)}
    return Workload(source, (n, n, 3), arguments, reference=parallel(reference))


def indexed(rng: np.random.Generator, scale: float) -> Workload:
    """Moves only the bodies that are awake."""
    source = """
@wp.kernel
def k(dt: float, v: wp.indexedarray[wp.vec3], x: wp.indexedarray[wp.vec3]):
    i = wp.tid()
    x[i] = x[i] + v[i] * dt
"""

    def reference(dt: np.float32, v: Array, v_rows: Array, x: Array, x_rows: Array) -> None:
        for i in prange(len(x_rows)):
            for axis in range(3):
                x[x_rows[i], axis] += v[v_rows[i], axis] * dt

    n = int(9_000_000 * scale)
    awake = np.flatnonzero(rng.random(n, F) < 0.5).astype(np.int32)
    v, x = rng.random((2, n, 3), F)
    arguments = {"dt": 0.01, "v": Indexed(v, awake), "x": Indexed(x, awake)}
    return Workload(source, (len(awake),), arguments, reference=parallel(reference))


def fabric(rng: np.random.Generator, scale: float) -> Workload:
    """A scene's attributes, which lie in buckets of many sizes. The reference has one flat array."""
    source = """
@wp.kernel
def k(turn: wp.fabricarray(dtype=wp.quat), offset: wp.fabricarray(dtype=wp.vec3), tip: wp.fabricarray(dtype=wp.vec3)):
    i = wp.tid()
    tip[i] = offset[i] + wp.quat_rotate(turn[i], wp.vec3(0.1, 0.2, 1.0))
"""

    def reference(turn: Array, offset: Array, tip: Array) -> None:
        for i in prange(len(tip)):
            arm = rotate((turn[i, 0], turn[i, 1], turn[i, 2], turn[i, 3]), (F(0.1), F(0.2), F(1)))
            tip[i, 0], tip[i, 1], tip[i, 2] = offset[i, 0] + arm[0], offset[i, 1] + arm[1], offset[i, 2] + arm[2]

    n = int(1_600_000 * scale)
    cuts = np.sort(rng.choice(np.arange(1, n), 39, replace=False))
    whole = {"turn": unit_vectors(rng, n, 4), "offset": rng.random((n, 3), F), "tip": zeros(n, 3)}
    return Workload(
        source, (n,), {name: Fabric(data, cuts) for name, data in whole.items()}, reference=parallel(reference)
    )


WORKLOADS: dict[str, Builder] = {
    "sparks_struct": sparks,
    "covariance_mat44": covariance,
    "covariance_mat44_backward": backward(covariance, "predicted"),
    "transpose": transpose,
    "transpose_backward": backward(transpose, "symmetric"),
    "column_views": column_views,
    "column_views_backward": backward(column_views, "roughness"),
    "strided": strided,
    "column_major": column_major,
    "tone_map": tone_map,
    "tone_map_backward": backward(tone_map, "shown", tolerance=2e-2),
    "indexed": indexed,
    "fabric": fabric,
}
