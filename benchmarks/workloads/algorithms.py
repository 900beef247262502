"""Whole small algorithms in each thread: a lattice step, clustering, a tree walk, a narrow phase, a solver."""

import math

import numpy as np
from numba import prange

from benchmarks.toolkit import F, add, clamp, dot, length, load, mul, parallel, store, sub, uniform, unit_vectors, zeros
from benchmarks.workload import Array, Builder, Workload, backward


def lattice_boltzmann(rng: np.random.Generator, scale: float) -> Workload:
    """One step of D2Q9 on a torus: pull from the neighbours, then collide."""
    source = """
Nine = wp.types.vector(9, float)

@wp.kernel
def k(rate: float, f: wp.array3d[float], following: wp.array3d[float]):
    i, j = wp.tid()
    pulled = Nine()
    density = float(0.0)
    momentum = wp.vec2()
    for q in range(9):
        pulled[q] = f[q, (i - q // 3 + 1 + f.shape[1]) % f.shape[1], (j - q % 3 + 1 + f.shape[2]) % f.shape[2]]
        density += pulled[q]
        momentum += pulled[q] * wp.vec2(float(q // 3 - 1), float(q % 3 - 1))
    u = momentum / density
    for q in range(9):
        weight = wp.where(q // 3 == 1, 4.0, 1.0) * wp.where(q % 3 == 1, 4.0, 1.0) / 36.0
        along = 3.0 * wp.dot(u, wp.vec2(float(q // 3 - 1), float(q % 3 - 1)))
        calm = weight * density * (1.0 + along + 0.5 * along * along - 1.5 * wp.dot(u, u))
        following[q, i, j] = wp.lerp(pulled[q], calm, rate)
"""
    weights = np.outer([1, 4, 1], [1, 4, 1]).astype(F).ravel() / F(36)

    def reference(rate: np.float32, f: Array, following: Array) -> None:
        _, rows, columns = f.shape
        for i in prange(rows):
            pulled = np.empty(9, F)
            for j in range(columns):
                density, x, y = F(0), F(0), F(0)
                for q in range(9):
                    pulled[q] = f[q, (i - q // 3 + 1 + rows) % rows, (j - q % 3 + 1 + columns) % columns]
                    density += pulled[q]
                    x, y = x + pulled[q] * F(q // 3 - 1), y + pulled[q] * F(q % 3 - 1)
                x, y = x / density, y / density
                for q in range(9):
                    along = F(3) * (x * F(q // 3 - 1) + y * F(q % 3 - 1))
                    calm = weights[q] * density * (F(1) + along + F(0.5) * along * along - F(1.5) * (x * x + y * y))
                    following[q, i, j] = pulled[q] + rate * (calm - pulled[q])

    n = int(900 * math.sqrt(scale))
    arguments = {"rate": 0.75, "f": uniform(rng, 0.05, 0.15, 9, n, n), "following": zeros(9, n, n)}
    return Workload(source, (n, n), arguments, reference=parallel(reference))


def k_means(rng: np.random.Generator, scale: float) -> Workload:
    """Gives each row of features the nearest of 24 centres."""
    source = """
@wp.kernel
def k(points: wp.array2d[float], centres: wp.array2d[float], label: wp.array[wp.uint8], error: wp.array[float]):
    i = wp.tid()
    best = float(wp.inf)
    nearest = int(0)
    for c in range(centres.shape[0]):
        distance = float(0.0)
        for d in range(points.shape[1]):
            gap = points[i, d] - centres[c, d]
            distance += gap * gap
        if distance < best:
            best = distance
            nearest = c
    label[i] = wp.uint8(nearest)
    error[i] = best
"""

    def reference(points: Array, centres: Array, label: Array, error: Array) -> None:
        for i in prange(len(points)):
            best, nearest = F(np.inf), 0
            for c in range(len(centres)):
                distance = F(0)
                for d in range(points.shape[1]):
                    gap = points[i, d] - centres[c, d]
                    distance += gap * gap
                if distance < best:
                    best, nearest = distance, c
            label[i], error[i] = nearest, best

    n = int(150_000 * scale)
    arguments = {"points": rng.random((n, 10), F), "centres": rng.random((24, 10), F)}
    arguments |= {"label": np.zeros(n, np.uint8), "error": zeros(n)}
    return Workload(source, (n,), arguments, outliers=1e-4, reference=parallel(reference))


def tree_query(rng: np.random.Generator, scale: float) -> Workload:
    """Counts the leaves of a bounding-volume tree that overlap each probe, with a stack of the thread's own."""
    source = """
Stack = wp.types.vector(24, int)

@wp.kernel
def k(reach: float, low: wp.array[wp.vec3], high: wp.array[wp.vec3], probes: wp.array[wp.vec3], hits: wp.array[int]):
    i = wp.tid()
    p = probes[i]
    stack = Stack()
    stack[0] = 1
    depth = int(1)
    count = int(0)
    while depth > 0:
        depth -= 1
        node = stack[depth]
        if wp.max(wp.max(low[node] - p, p - high[node])) > reach:
            continue
        if 2 * node >= low.shape[0]:
            count += 1
        else:
            stack[depth] = 2 * node
            stack[depth + 1] = 2 * node + 1
            depth += 2
    hits[i] = count
"""

    def reference(reach: np.float32, low: Array, high: Array, probes: Array, hits: Array) -> None:
        for i in prange(len(probes)):
            p, stack = load(probes, i), np.empty(24, np.int32)
            stack[0], depth, count = 1, 1, 0
            while depth > 0:
                depth -= 1
                node = stack[depth]
                if max(max(sub(load(low, node), p)), max(sub(p, load(high, node)))) > reach:
                    continue
                if 2 * node >= len(low):
                    count += 1
                else:
                    stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                    depth += 2
            hits[i] = count

    levels = 14
    leaves = rng.random((1 << levels, 3), F)
    for level in range(levels):
        groups = leaves.reshape(1 << level, -1, 3)
        leaves = np.take_along_axis(groups, np.argsort(groups[..., level % 3, None], axis=1), axis=1)
    nodes = [leaves.reshape(1 << level, -1, 3) for level in (0, *range(levels + 1))]  # The root is node 1.
    n = int(80_000 * scale)
    arguments = {"reach": 0.03125, "low": np.concatenate([level.min(axis=1) for level in nodes])}
    arguments |= {"high": np.concatenate([level.max(axis=1) for level in nodes])}
    arguments |= {"probes": rng.random((n, 3), F), "hits": np.zeros(n, np.int32)}
    return Workload(source, (n,), arguments, reference=parallel(reference))


def capsules(rng: np.random.Generator, scale: float) -> Workload:
    """The gap and normal between each listed pair of capsules, in each world."""
    source = """
@wp.kernel
def k(pairs: wp.array[wp.vec2i], size: wp.array[wp.vec2], centre: wp.array2d[wp.vec3], axis: wp.array2d[wp.vec3],
      gap: wp.array2d[float], normal: wp.array2d[wp.vec3]):
    world, pair = wp.tid()
    a = pairs[pair][0]
    b = pairs[pair][1]
    u = axis[world, a]
    v = axis[world, b]
    d = centre[world, b] - centre[world, a]
    cosine = wp.dot(u, v)
    s = wp.clamp((wp.dot(d, u) - cosine * wp.dot(d, v)) / (1.01 - cosine * cosine), -size[a][1], size[a][1])
    t = wp.clamp(s * cosine - wp.dot(d, v), -size[b][1], size[b][1])
    between = d + v * t - u * wp.clamp(wp.dot(d, u) + t * cosine, -size[a][1], size[a][1])
    distance = wp.length(between)
    gap[world, pair] = distance - size[a][0] - size[b][0]
    normal[world, pair] = between / (distance + 0.01)
"""

    def reference(pairs: Array, size: Array, centre: Array, axis: Array, gap: Array, normal: Array) -> None:
        for world in prange(len(gap)):
            for pair in range(len(pairs)):
                a, b = pairs[pair, 0], pairs[pair, 1]
                u, v = load(axis[world], a), load(axis[world], b)
                d, cosine = sub(load(centre[world], b), load(centre[world], a)), dot(u, v)
                s = clamp((dot(d, u) - cosine * dot(d, v)) / (F(1.01) - cosine * cosine), -size[a, 1], size[a, 1])
                t = clamp(s * cosine - dot(d, v), -size[b, 1], size[b, 1])
                between = sub(add(d, mul(v, t)), mul(u, clamp(dot(d, u) + t * cosine, -size[a, 1], size[a, 1])))
                distance = length(between)
                gap[world, pair] = distance - size[a, 0] - size[b, 0]
                store(normal[world], pair, mul(between, F(1) / (distance + F(0.01))))

    n = int(40_000 * scale)
    pairs = np.stack(np.triu_indices(10, 2), axis=1).astype(np.int32, order="C")
    arguments = {"pairs": pairs, "size": uniform(rng, 0.05, 0.3, 10, 2), "centre": rng.random((n, 10, 3), F)}
    arguments |= {"axis": unit_vectors(rng, n, 10, 3), "gap": zeros(n, len(pairs)), "normal": zeros(n, len(pairs), 3)}
    return Workload(source, (n, len(pairs)), arguments, tolerance=1e-3, outliers=1e-3, reference=parallel(reference))


def tridiagonal(rng: np.random.Generator, scale: float) -> Workload:
    """Implicit diffusion down each column of a grid, by the Thomas algorithm."""
    source = """
@wp.kernel
def k(mixing: wp.array2d[wp.float64], heat: wp.array2d[wp.float64], upper: wp.array2d[wp.float64],
      solved: wp.array2d[wp.float64]):
    column = wp.tid()
    factor = wp.float64(0.0)
    carried = wp.float64(0.0)
    for level in range(heat.shape[0]):
        m = mixing[level, column]
        pivot = wp.float64(1.0) + m * (wp.float64(2.0) - factor)
        factor = m / pivot
        carried = (heat[level, column] + m * carried) / pivot
        upper[level, column] = factor
        solved[level, column] = carried
    for level in range(heat.shape[0] - 2, -1, -1):
        carried = solved[level, column] + upper[level, column] * carried
        solved[level, column] = carried
"""

    def reference(mixing: Array, heat: Array, upper: Array, solved: Array) -> None:
        for column in prange(heat.shape[1]):
            factor, carried = 0.0, 0.0
            for level in range(len(heat)):
                m = mixing[level, column]
                pivot = 1 + m * (2 - factor)
                factor, carried = m / pivot, (heat[level, column] + m * carried) / pivot
                upper[level, column], solved[level, column] = factor, carried
            for level in range(len(heat) - 2, -1, -1):
                carried = solved[level, column] + upper[level, column] * carried
                solved[level, column] = carried

    n = int(60_000 * scale)
    mixing, heat = rng.random((2, 40, n))
    arguments = {"mixing": mixing, "heat": heat, "upper": np.zeros((40, n)), "solved": np.zeros((40, n))}
    return Workload(source, (n,), arguments, tolerance=1e-9, reference=parallel(reference))


WORKLOADS: dict[str, Builder] = {
    "lattice_boltzmann": lattice_boltzmann,
    "lattice_boltzmann_backward": backward(lattice_boltzmann, "following"),
    "k_means": k_means,
    "tree_query": tree_query,
    "capsules": capsules,
    "capsules_backward": backward(capsules, "gap", "normal", tolerance=1e-2),
    "tridiagonal_f64": tridiagonal,
}
