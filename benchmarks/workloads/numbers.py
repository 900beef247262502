"""Arithmetic in types other than float32: float64, float16 and integers."""

import math
from dataclasses import replace

import numpy as np
from numba import prange

from benchmarks.toolkit import F, add, dot, load, mul, nearby, parallel, serial, store, sub, uniform
from benchmarks.workload import Array, Builder, Workload, backward


def lennard_jones(rng: np.random.Generator, scale: float) -> Workload:
    """Molecular forces over a neighbour list, in a periodic box."""
    source = """
@wp.kernel
def k(box: wp.float64, x: wp.array[wp.vec3d], neighbours: wp.array2d[int], force: wp.array[wp.vec3d]):
    i = wp.tid()
    total = wp.vec3d()
    for n in range(neighbours.shape[1]):
        d = x[i] - x[neighbours[i, n]]
        d -= box * wp.vec3d(wp.rint(d[0] / box), wp.rint(d[1] / box), wp.rint(d[2] / box))
        r2 = wp.dot(d, d) + wp.float64(0.5)
        if r2 < wp.float64(6.25):
            s2 = wp.float64(1.0) / r2
            s6 = s2 * s2 * s2
            total += d * (wp.float64(24.0) * s2 * s6 * (wp.float64(2.0) * s6 - wp.float64(1.0)))
    force[i] = total
"""

    def reference(box: float, x: Array, neighbours: Array, force: Array) -> None:
        for i in prange(len(x)):
            total = (0.0, 0.0, 0.0)
            for n in range(neighbours.shape[1]):
                d = sub(load(x, i), load(x, neighbours[i, n]))
                d = sub(d, mul((np.rint(d[0] / box), np.rint(d[1] / box), np.rint(d[2] / box)), box))
                r2 = dot(d, d) + 0.5
                if r2 < 6.25:
                    s2 = 1 / r2
                    s6 = s2 * s2 * s2
                    total = add(total, mul(d, 24 * s2 * s6 * (2 * s6 - 1)))
            store(force, i, total)

    n = int(100_000 * scale)
    x, neighbours = rng.uniform(0, 4, (n, 3)), nearby(rng, n, 32, n)
    arguments = {"box": 4.0, "x": x, "neighbours": neighbours, "force": np.zeros((n, 3))}
    return Workload(source, (n,), arguments, tolerance=1e-9, reference=parallel(reference))


def kepler(rng: np.random.Generator, scale: float) -> Workload:
    """Newton's method, for as many steps as each orbit needs."""
    source = """
@wp.kernel
def k(mean: wp.array[wp.float64], eccentricity: wp.array[wp.float64], anomaly: wp.array[wp.float64]):
    i = wp.tid()
    m = mean[i]
    e = eccentricity[i]
    angle = m + wp.float64(0.5) * e
    for _ in range(50):
        step = (angle - e * wp.sin(angle) - m) / (wp.float64(1.0) - e * wp.cos(angle))
        angle -= step
        if wp.abs(step) < wp.float64(1e-12):
            break
    anomaly[i] = angle
"""

    def reference(mean: Array, eccentricity: Array, anomaly: Array) -> None:
        for i in prange(len(mean)):
            m, e = mean[i], eccentricity[i]
            angle = m + 0.5 * e
            for _ in range(50):
                step = (angle - e * math.sin(angle) - m) / (1 - e * math.cos(angle))
                angle -= step
                if abs(step) < 1e-12:
                    break
            anomaly[i] = angle

    n = int(400_000 * scale)
    arguments = {"mean": rng.uniform(0, np.pi, n), "eccentricity": rng.uniform(0, 0.9, n), "anomaly": np.zeros(n)}
    return Workload(source, (n,), arguments, tolerance=1e-9, reference=parallel(reference))


def kepler_backward(rng: np.random.Generator, scale: float) -> Workload:
    """Warp cannot differentiate this loop, so the reference is the implicit function theorem."""
    workload = backward(kepler, "anomaly")(rng, scale)
    mean, e = workload.array("mean"), workload.array("eccentricity")
    angle = mean + 0.5 * e
    for _ in range(12):
        angle -= (angle - e * np.sin(angle) - mean) / (1 - e * np.cos(angle))
    slope = workload.adjoints["anomaly"] / (1 - e * np.cos(angle))
    return replace(workload, expected={"mean.grad": slope, "eccentricity.grad": slope * np.sin(angle)})


def adam(rng: np.random.Generator, scale: float) -> Workload:
    """A mixed-precision optimiser step. Numba has no float16 on the CPU."""
    source = """
@wp.kernel
def k(rate: float, g: wp.array[wp.float16], m: wp.array[float], v: wp.array[float], w: wp.array[wp.float16]):
    i = wp.tid()
    slope = float(g[i])
    m[i] = 0.9 * m[i] + 0.1 * slope
    v[i] = 0.999 * v[i] + 0.001 * slope * slope
    w[i] = wp.float16(float(w[i]) - rate * m[i] / (wp.sqrt(v[i]) + 1e-8))
"""
    n = int(16_000_000 * scale)
    g, w = rng.standard_normal((2, n), F).astype(np.float16)
    arguments = {"rate": 0.01, "g": g, "m": uniform(rng, -1, 1, n), "v": uniform(rng, 0.1, 1, n), "w": w}
    return Workload(source, (n,), arguments, tolerance=2e-3)


def rms_norm(rng: np.random.Generator, scale: float) -> Workload:
    """A thread normalises each row, and gates it."""
    source = """
@wp.kernel
def k(x: wp.array2d[wp.float16], gain: wp.array[float], y: wp.array2d[wp.float16]):
    row = wp.tid()
    squares = float(0.0)
    for c in range(64):
        squares += float(x[row, c]) * float(x[row, c])
    inverse = 1.0 / wp.sqrt(squares / 64.0 + 1e-5)
    for c in range(64):
        value = float(x[row, c]) * inverse * gain[c]
        y[row, c] = wp.float16(value / (1.0 + wp.exp(-value)))
"""
    n = int(30_000 * scale)
    x = rng.standard_normal((n, 64), F).astype(np.float16)
    arguments = {"x": x, "gain": uniform(rng, 0.5, 1.5, 64), "y": np.zeros_like(x)}
    return Workload(source, (n,), arguments, tolerance=2e-3)


def rms_norm_backward(rng: np.random.Generator, scale: float) -> Workload:
    """Warp's gradient is wrong for a sum from a dynamic loop that is then used non-linearly, so NumPy gives it."""
    workload = backward(rms_norm, "y")(rng, scale)
    x, gain = workload.array("x").astype(F), workload.array("gain")
    inverse = 1 / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + F(1e-5))
    value = x * inverse * gain
    gate = 1 / (1 + np.exp(-value))
    slope = workload.adjoints["y"] * gate * (1 + value * (1 - gate))
    x_grad = inverse * (slope * gain - x * inverse * np.mean(slope * value, axis=1, keepdims=True))
    gain_grad = np.asarray(np.sum(slope * x * inverse, axis=0, dtype=np.float64))
    return replace(workload, expected={"x.grad": x_grad, "gain.grad": gain_grad}, tolerance=1e-2)


def morton(rng: np.random.Generator, scale: float) -> Workload:
    """64-bit keys for building a tree, and each key's slot in a hash table."""
    source = """
@wp.func
def spread(cell: int):
    v = wp.uint64(cell)
    v = (v | (v << wp.uint64(32))) & wp.uint64(0x1F00000000FFFF)
    v = (v | (v << wp.uint64(16))) & wp.uint64(0x1F0000FF0000FF)
    v = (v | (v << wp.uint64(8))) & wp.uint64(0x100F00F00F00F00F)
    v = (v | (v << wp.uint64(4))) & wp.uint64(0x10C30C30C30C30C3)
    return (v | (v << wp.uint64(2))) & wp.uint64(0x1249249249249249)

@wp.kernel
def k(slots: int, cells: wp.array[wp.vec3i], keys: wp.array[wp.uint64], slot: wp.array[int]):
    i = wp.tid()
    c = cells[i]
    key = spread(c[0]) | (spread(c[1]) << wp.uint64(1)) | (spread(c[2]) << wp.uint64(2))
    keys[i] = key
    mixed = (key ^ (key >> wp.uint64(31))) * wp.uint64(0x2545F4914F6CDD1D)
    slot[i] = int(mixed >> wp.uint64(33)) % slots
"""

    @serial
    def spread(cell: int) -> np.uint64:
        v = np.uint64(cell)
        v = (v | (v << np.uint64(32))) & np.uint64(0x1F00000000FFFF)
        v = (v | (v << np.uint64(16))) & np.uint64(0x1F0000FF0000FF)
        v = (v | (v << np.uint64(8))) & np.uint64(0x100F00F00F00F00F)
        v = (v | (v << np.uint64(4))) & np.uint64(0x10C30C30C30C30C3)
        return (v | (v << np.uint64(2))) & np.uint64(0x1249249249249249)

    def reference(slots: int, cells: Array, keys: Array, slot: Array) -> None:
        for i in prange(len(cells)):
            key = spread(cells[i, 0]) | (spread(cells[i, 1]) << np.uint64(1)) | (spread(cells[i, 2]) << np.uint64(2))
            keys[i] = key
            mixed = (key ^ (key >> np.uint64(31))) * np.uint64(0x2545F4914F6CDD1D)
            slot[i] = np.uint32(mixed >> np.uint64(33)) % np.uint32(slots)

    n = int(3_000_000 * scale)
    cells = rng.integers(0, 1 << 21, (n, 3), np.int32)
    arguments = {"slots": 1_000_003, "cells": cells, "keys": np.zeros(n, np.uint64), "slot": np.zeros(n, np.int32)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def life(rng: np.random.Generator, scale: float) -> Workload:
    """Conway's game on a torus of bytes."""
    source = """
@wp.kernel
def k(cells: wp.array2d[wp.uint8], following: wp.array2d[wp.uint8]):
    i, j = wp.tid()
    rows = cells.shape[0]
    columns = cells.shape[1]
    alive = int(0)
    for di in range(-1, 2):
        for dj in range(-1, 2):
            alive += int(cells[(i + di + rows) % rows, (j + dj + columns) % columns])
    if alive == 3 or (alive == 4 and cells[i, j] != wp.uint8(0)):
        following[i, j] = wp.uint8(1)
    else:
        following[i, j] = wp.uint8(0)
"""

    def reference(cells: Array, following: Array) -> None:
        rows, columns = cells.shape
        for i in prange(rows):
            for j in range(columns):
                alive = 0
                for di in range(-1, 2):
                    for dj in range(-1, 2):
                        alive += cells[(i + di + rows) % rows, (j + dj + columns) % columns]
                following[i, j] = alive == 3 or (alive == 4 and cells[i, j] != 0)

    n = int(1500 * math.sqrt(scale))
    cells = rng.integers(0, 2, (n, n), np.uint8)
    return Workload(source, (n, n), {"cells": cells, "following": np.zeros_like(cells)}, reference=parallel(reference))


WORKLOADS: dict[str, Builder] = {
    "lennard_jones_f64": lennard_jones,
    "lennard_jones_f64_backward": backward(lennard_jones, "force"),
    "kepler_f64": kepler,
    "kepler_f64_backward": kepler_backward,
    "adam_f16": adam,
    "rms_norm_f16": rms_norm,
    "rms_norm_f16_backward": rms_norm_backward,
    "morton_u64": morton,
    "life_u8": life,
}
