"""Addresses and amounts of work that depend on the data, and atomics whose old values are used."""

import math

import numpy as np
from numba import prange

from benchmarks.toolkit import F, clamp, dot, load, parallel, serial, store, sub, uniform, zeros
from benchmarks.workload import Array, Builder, Workload, backward


def advect(rng: np.random.Generator, scale: float) -> Workload:
    """Semi-Lagrangian advection, with bilinear samples."""
    source = """
@wp.func
def at(f: wp.array2d[float], i: int, j: int):
    return f[wp.clamp(i, 0, f.shape[0] - 1), wp.clamp(j, 0, f.shape[1] - 1)]

@wp.kernel
def k(flow: wp.array2d[wp.vec2], smoke: wp.array2d[float], moved: wp.array2d[float]):
    i, j = wp.tid()
    p = wp.vec2(float(i), float(j)) - flow[i, j]
    a = int(wp.floor(p[0]))
    b = int(wp.floor(p[1]))
    s = p[0] - float(a)
    t = p[1] - float(b)
    near = wp.lerp(at(smoke, a, b), at(smoke, a, b + 1), t)
    far = wp.lerp(at(smoke, a + 1, b), at(smoke, a + 1, b + 1), t)
    moved[i, j] = wp.lerp(near, far, s)
"""

    @serial
    def at(f: Array, i: int, j: int) -> np.float32:
        return F(f[clamp(i, 0, f.shape[0] - 1), clamp(j, 0, f.shape[1] - 1)])

    def reference(flow: Array, smoke: Array, moved: Array) -> None:
        for i in prange(smoke.shape[0]):
            for j in range(smoke.shape[1]):
                x, y = F(i) - flow[i, j, 0], F(j) - flow[i, j, 1]
                a, b = math.floor(x), math.floor(y)
                s, t = x - F(a), y - F(b)
                near = at(smoke, a, b) * (F(1) - t) + at(smoke, a, b + 1) * t
                far = at(smoke, a + 1, b) * (F(1) - t) + at(smoke, a + 1, b + 1) * t
                moved[i, j] = near * (F(1) - s) + far * s

    n = int(1400 * math.sqrt(scale))
    arguments = {"flow": uniform(rng, -4, 4, n, n, 2), "smoke": rng.random((n, n), F), "moved": zeros(n, n)}
    return Workload(source, (n, n), arguments, reference=parallel(reference))


def table_search(rng: np.random.Generator, scale: float) -> Workload:
    """Interpolates in a table with uneven knots, found by bisection."""
    source = """
@wp.func
def interval(knots: wp.array[float], x: float):
    low = int(0)
    high = knots.shape[0] - 1
    while high - low > 1:
        middle = (low + high) // 2
        if knots[middle] <= x:
            low = middle
        else:
            high = middle
    return low

@wp.kernel
def k(knots: wp.array[float], values: wp.array[float], x: wp.array[float], y: wp.array[float]):
    i = wp.tid()
    n = interval(knots, x[i])
    y[i] = wp.lerp(values[n], values[n + 1], (x[i] - knots[n]) / (knots[n + 1] - knots[n]))
"""

    def reference(knots: Array, values: Array, x: Array, y: Array) -> None:
        for i in prange(len(x)):
            low, high = 0, len(knots) - 1
            while high - low > 1:
                middle = (low + high) // 2
                if knots[middle] <= x[i]:
                    low = middle
                else:
                    high = middle
            t = (x[i] - knots[low]) / (knots[low + 1] - knots[low])
            y[i] = values[low] * (F(1) - t) + values[low + 1] * t

    n = int(600_000 * scale)
    knots = np.cumsum(uniform(rng, 0.5, 1.5, 5000))
    x = uniform(rng, knots[0], knots[-1], n)
    arguments = {"knots": knots, "values": rng.random(len(knots), F), "x": x, "y": zeros(n)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def skinning(rng: np.random.Generator, scale: float) -> Workload:
    """Each vertex blends four of a skeleton's matrices."""
    source = """
@wp.kernel
def k(bones: wp.array[wp.mat44], which: wp.array[wp.vec4i], weights: wp.array[wp.vec4], rest: wp.array[wp.vec3],
      posed: wp.array[wp.vec3]):
    i = wp.tid()
    total = wp.vec3()
    for n in range(4):
        total += weights[i][n] * wp.transform_point(bones[which[i][n]], rest[i])
    posed[i] = total
"""

    def reference(bones: Array, which: Array, weights: Array, rest: Array, posed: Array) -> None:
        for i in prange(len(rest)):
            p = load(rest, i)
            x, y, z = F(0), F(0), F(0)
            for n in range(4):
                m, w = bones[which[i, n]], weights[i, n]
                x += w * (dot(load(m, 0), p) + m[0, 3])
                y += w * (dot(load(m, 1), p) + m[1, 3])
                z += w * (dot(load(m, 2), p) + m[2, 3])
            store(posed, i, (x, y, z))

    n = int(1_600_000 * scale)
    arguments = {"bones": rng.random((200, 4, 4), F), "which": rng.integers(0, 200, (n, 4), np.int32)}
    arguments |= {"weights": rng.random((n, 4), F), "rest": rng.random((n, 3), F), "posed": zeros(n, 3)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def sph_density(rng: np.random.Generator, scale: float) -> Workload:
    """Sums over the particles of 27 cells, some of them crowded and some empty."""
    source = """
@wp.kernel
def k(side: int, starts: wp.array[int], x: wp.array[wp.vec3], density: wp.array[float]):
    i = wp.tid()
    p = x[i]
    total = float(0.0)
    for a in range(wp.max(int(p[0]) - 1, 0), wp.min(int(p[0]) + 2, side)):
        for b in range(wp.max(int(p[1]) - 1, 0), wp.min(int(p[1]) + 2, side)):
            for c in range(wp.max(int(p[2]) - 1, 0), wp.min(int(p[2]) + 2, side)):
                cell = (a * side + b) * side + c
                for j in range(starts[cell], starts[cell + 1]):
                    gap = 1.0 - wp.length_sq(p - x[j])
                    if gap > 0.0:
                        total += gap * gap * gap
    density[i] = total
"""

    def reference(side: int, starts: Array, x: Array, density: Array) -> None:
        for i in prange(len(x)):
            p = load(x, i)
            total = F(0)
            for a in range(max(int(p[0]) - 1, 0), min(int(p[0]) + 2, side)):
                for b in range(max(int(p[1]) - 1, 0), min(int(p[1]) + 2, side)):
                    for c in range(max(int(p[2]) - 1, 0), min(int(p[2]) + 2, side)):
                        cell = (a * side + b) * side + c
                        for j in range(starts[cell], starts[cell + 1]):
                            d = sub(p, load(x, j))
                            gap = F(1) - dot(d, d)
                            if gap > 0:
                                total += gap * gap * gap
            density[i] = total

    n = int(50_000 * scale)
    side = math.ceil((n / 3) ** (1 / 3))
    x = (rng.beta(2, 2, (n, 3)) * side * 0.9999).astype(F)
    cells = x.astype(np.int64) @ [side * side, side, 1]
    order = np.argsort(cells, kind="stable")
    starts = np.searchsorted(cells[order], np.arange(side**3 + 1)).astype(np.int32)
    arguments = {"side": side, "starts": starts, "x": x[order], "density": zeros(n)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def collatz(rng: np.random.Generator, scale: float) -> Workload:
    """Neighbouring threads take from none to several hundred steps."""
    source = """
@wp.kernel
def k(start: wp.array[wp.int64], steps: wp.array[int]):
    i = wp.tid()
    n = start[i]
    count = int(0)
    while n != wp.int64(1):
        if n % wp.int64(2) == wp.int64(0):
            n = n // wp.int64(2)
        else:
            n = wp.int64(3) * n + wp.int64(1)
        count += 1
    steps[i] = count
"""

    def reference(start: Array, steps: Array) -> None:
        for i in prange(len(start)):
            n, count = start[i], 0
            while n != 1:
                n = n // 2 if n % 2 == 0 else 3 * n + 1
                count += 1
            steps[i] = count

    n = int(200_000 * scale)
    arguments = {"start": rng.integers(1, 1_000_000, n), "steps": np.zeros(n, np.int32)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def compaction(rng: np.random.Generator, scale: float) -> Workload:
    """Appends the points inside a sphere to a ring buffer."""
    source = """
@wp.kernel
def k(x: wp.array[wp.vec3], count: wp.array[int], kept: wp.array[int]):
    i = wp.tid()
    if wp.length_sq(x[i]) < 0.6875:
        slot = wp.atomic_add(count, 0, 1)
        kept[slot % kept.shape[0]] = i
"""

    def reference(x: Array, count: Array, kept: Array) -> None:
        slot = count[0]
        for i in range(len(x)):
            if dot(load(x, i), load(x, i)) < F(0.6875):
                kept[slot % len(kept)] = i
                slot += 1
        count[0] = slot

    n = int(4_000_000 * scale)
    x = rng.integers(0, 256, (n, 3), np.uint8) / F(256)  # Exact squares, so that no rounding decides who is kept.
    arguments = {"x": x, "count": np.zeros(1, np.int32), "kept": np.zeros(n, np.int32)}
    return Workload(source, (n,), arguments, unordered=("kept",), reference=serial(reference))


def hash_grid(rng: np.random.Generator, scale: float) -> Workload:
    """The counting pass of a spatial hash: each point learns its cell, and its rank there."""
    source = """
@wp.kernel
def k(x: wp.array[wp.vec3], counts: wp.array[int], cell: wp.array[int], rank: wp.array[int]):
    i = wp.tid()
    p = x[i] * 4.0
    h = (int(wp.floor(p[0])) * 92837) ^ (int(wp.floor(p[1])) * 689287) ^ (int(wp.floor(p[2])) * 283923)
    c = wp.abs(h) % counts.shape[0]
    cell[i] = c
    rank[i] = wp.atomic_add(counts, c, 1)
"""

    def reference(x: Array, counts: Array, cell: Array, rank: Array) -> None:
        for i in range(len(x)):
            a, b, c = math.floor(x[i, 0] * F(4)), math.floor(x[i, 1] * F(4)), math.floor(x[i, 2] * F(4))
            h = abs((a * 92837) ^ (b * 689287) ^ (c * 283923)) % len(counts)
            cell[i], rank[i] = h, counts[h]
            counts[h] += 1

    n = int(4_000_000 * scale)
    arguments = {"x": uniform(rng, -8, 8, n, 3), "counts": np.zeros(n // 8 + 1, np.int32)}
    arguments |= {"cell": np.zeros(n, np.int32), "rank": np.zeros(n, np.int32)}
    return Workload(source, (n,), arguments, unordered=("rank",), reference=serial(reference))


WORKLOADS: dict[str, Builder] = {
    "advect": advect,
    "advect_backward": backward(advect, "moved"),
    "table_search": table_search,
    "table_search_backward": backward(table_search, "y"),
    "skinning": skinning,
    "skinning_backward": backward(skinning, "posed"),
    "sph_density": sph_density,
    "sph_density_backward": backward(sph_density, "density"),
    "collatz": collatz,
    "compaction": compaction,
    "hash_grid": hash_grid,
}
