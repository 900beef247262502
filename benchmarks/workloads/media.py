"""Grids, sound, pictures, text and curves."""

import math

import numpy as np
from numba import prange

from benchmarks.toolkit import F, add, load, mul, parallel, serial, store, uniform, zeros
from benchmarks.workload import Array, Builder, Workload, backward


def red_black(rng: np.random.Generator, scale: float) -> Workload:
    """Half a sweep of Gauss-Seidel, in place and around obstacles."""
    source = """
@wp.kernel
def k(colour: int, solid: wp.array2d[wp.int8], source: wp.array2d[float], p: wp.array2d[float]):
    row, column = wp.tid()
    i = row + 1
    j = column + 1
    if (i + j) % 2 == colour and solid[i, j] == wp.int8(0):
        p[i, j] = 0.25 * (p[i - 1, j] + p[i + 1, j] + p[i, j - 1] + p[i, j + 1] - source[i, j])
"""

    def reference(colour: int, solid: Array, source: Array, p: Array) -> None:
        for i in prange(1, p.shape[0] - 1):
            for j in range(1, p.shape[1] - 1):
                if (i + j) % 2 == colour and solid[i, j] == 0:
                    p[i, j] = F(0.25) * (p[i - 1, j] + p[i + 1, j] + p[i, j - 1] + p[i, j + 1] - source[i, j])

    n = int(2000 * math.sqrt(scale))
    arguments = {"colour": 1, "solid": (rng.random((n + 2, n + 2)) < 0.05).astype(np.int8)}
    source_term, pressure = rng.random((2, n + 2, n + 2), F)
    return Workload(source, (n, n), arguments | {"source": source_term, "p": pressure}, reference=parallel(reference))


def fir_filter(rng: np.random.Generator, scale: float) -> Workload:
    """Filters and halves the rate of eight channels of sound."""
    source = """
@wp.kernel
def k(taps: wp.array[float], sound: wp.array2d[float], halved: wp.array2d[float]):
    channel, t = wp.tid()
    total = float(0.0)
    for n in range(taps.shape[0]):
        total += taps[n] * sound[channel, 2 * t + n]
    halved[channel, t] = total
"""

    def reference(taps: Array, sound: Array, halved: Array) -> None:
        for channel in prange(len(halved)):
            for t in range(halved.shape[1]):
                total = F(0)
                for n in range(len(taps)):
                    total += taps[n] * sound[channel, 2 * t + n]
                halved[channel, t] = total

    n = int(80_000 * scale)
    arguments = {"taps": rng.random(31, F), "sound": rng.random((8, 2 * n + 31), F), "halved": zeros(8, n)}
    return Workload(source, (8, n), arguments, reference=parallel(reference))


def depth_splat(rng: np.random.Generator, scale: float) -> Workload:
    """Projects a cloud of points, and keeps the nearest at each pixel."""
    source = """
@wp.kernel
def k(focal: float, points: wp.array[wp.vec3], depth: wp.array2d[float]):
    p = points[wp.tid()]
    u = int(wp.floor(focal * p[0] / p[2])) + depth.shape[1] // 2
    v = int(wp.floor(focal * p[1] / p[2])) + depth.shape[0] // 2
    if u >= 0 and v >= 0 and u < depth.shape[1] and v < depth.shape[0]:
        wp.atomic_min(depth, v, u, p[2])
"""

    def reference(focal: np.float32, points: Array, depth: Array) -> None:
        for i in range(len(points)):
            x, y, z = load(points, i)
            u, v = math.floor(focal * x / z) + depth.shape[1] // 2, math.floor(focal * y / z) + depth.shape[0] // 2
            if 0 <= u < depth.shape[1] and 0 <= v < depth.shape[0]:
                depth[v, u] = min(depth[v, u], z)

    n = int(2_000_000 * scale)
    points = uniform(rng, -2, 2, n, 3) + np.array([0, 0, 4], F)
    arguments = {"focal": 500.0, "points": points, "depth": np.full((480, 640), 100, F)}
    return Workload(source, (n,), arguments, reference=serial(reference))


def edit_distance(rng: np.random.Generator, scale: float) -> Workload:
    """The Levenshtein distance from each of many words to one, with a row of the table in a local array."""
    source = """
@wp.kernel
def k(query: wp.array[wp.uint8], words: wp.array2d[wp.uint8], lengths: wp.array[int], distance: wp.array[int]):
    w = wp.tid()
    row = wp.zeros(shape=16, dtype=int)
    for j in range(query.shape[0] + 1):
        row[j] = j
    for i in range(lengths[w]):
        diagonal = row[0]
        row[0] = i + 1
        for j in range(query.shape[0]):
            replaced = diagonal + wp.where(words[w, i] == query[j], 0, 1)
            diagonal = row[j + 1]
            row[j + 1] = wp.min(replaced, wp.min(diagonal, row[j]) + 1)
    distance[w] = row[query.shape[0]]
"""

    def reference(query: Array, words: Array, lengths: Array, distance: Array) -> None:
        for w in prange(len(words)):
            row = np.empty(16, np.int32)
            for j in range(len(query) + 1):
                row[j] = j
            for i in range(lengths[w]):
                diagonal, row[0] = row[0], i + 1
                for j in range(len(query)):
                    replaced, diagonal = diagonal + (words[w, i] != query[j]), row[j + 1]
                    row[j + 1] = min(replaced, min(diagonal, row[j]) + 1)
            distance[w] = row[len(query)]

    n = int(120_000 * scale)
    arguments = {"query": rng.integers(0, 6, 11, np.uint8), "words": rng.integers(0, 6, (n, 14), np.uint8)}
    counts = {"lengths": rng.integers(4, 15, n, np.int32), "distance": np.zeros(n, np.int32)}
    return Workload(source, (n,), arguments | counts, reference=parallel(reference))


def spline(rng: np.random.Generator, scale: float) -> Workload:
    """Points on a cubic B-spline, at parameters in no order."""
    source = """
@wp.kernel
def k(control: wp.array[wp.vec3], at: wp.array[float], points: wp.array[wp.vec3]):
    i = wp.tid()
    span = int(at[i])
    t = at[i] - float(span)
    s = 1.0 - t
    ends = control[span] * (s * s * s) + control[span + 3] * (t * t * t)
    middle = control[span + 1] * (4.0 + t * t * (3.0 * t - 6.0)) + control[span + 2] * (4.0 + s * s * (3.0 * s - 6.0))
    points[i] = (ends + middle) / 6.0
"""

    def reference(control: Array, at: Array, points: Array) -> None:
        for i in prange(len(at)):
            span = int(at[i])
            t = at[i] - F(span)
            s = F(1) - t
            ends = add(mul(load(control, span), s * s * s), mul(load(control, span + 3), t * t * t))
            first = mul(load(control, span + 1), F(4) + t * t * (F(3) * t - F(6)))
            second = mul(load(control, span + 2), F(4) + s * s * (F(3) * s - F(6)))
            store(points, i, mul(add(ends, add(first, second)), F(1 / 6)))

    n = int(2_000_000 * scale)
    arguments = {"control": rng.random((500, 3), F), "at": uniform(rng, 0, 496, n), "points": zeros(n, 3)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


WORKLOADS: dict[str, Builder] = {
    "red_black": red_black,
    "fir_filter": fir_filter,
    "fir_filter_backward": backward(fir_filter, "halved"),
    "depth_splat": depth_splat,
    "edit_distance": edit_distance,
    "spline": spline,
    "spline_backward": backward(spline, "points"),
}
