"""Written after the compiler was tuned on the others, to show whether the gains carry over. Do not tune on these."""

import math
from dataclasses import replace

import numpy as np
from numba import prange

from benchmarks.toolkit import F, accumulate, cross, dot, length, load, nearby, parallel, serial, sub, uniform, zeros
from benchmarks.workload import Array, Builder, Workload, backward


def bilateral(rng: np.random.Generator, scale: float) -> Workload:
    """Smooths a picture but not its edges."""
    source = """
@wp.kernel
def k(radius: int, image: wp.array2d[float], smooth: wp.array2d[float]):
    y, x = wp.tid()
    total = float(0.0)
    weights = float(0.0)
    for v in range(wp.max(y - radius, 0), wp.min(y + radius + 1, image.shape[0])):
        for u in range(wp.max(x - radius, 0), wp.min(x + radius + 1, image.shape[1])):
            step = image[v, u] - image[y, x]
            weight = wp.exp(-0.2 * float((u - x) * (u - x) + (v - y) * (v - y)) - 8.0 * step * step)
            total += weight * image[v, u]
            weights += weight
    smooth[y, x] = total / weights
"""

    def reference(radius: int, image: Array, smooth: Array) -> None:
        for y in prange(image.shape[0]):
            for x in range(image.shape[1]):
                total, weights = F(0), F(0)
                for v in range(max(y - radius, 0), min(y + radius + 1, image.shape[0])):
                    for u in range(max(x - radius, 0), min(x + radius + 1, image.shape[1])):
                        step = image[v, u] - image[y, x]
                        weight = np.exp(F(-0.2) * F((u - x) * (u - x) + (v - y) * (v - y)) - F(8) * step * step)
                        total += weight * image[v, u]
                        weights += weight
                smooth[y, x] = total / weights

    n = int(500 * math.sqrt(scale))
    arguments = {"radius": 2, "image": rng.random((n, n), F), "smooth": zeros(n, n)}
    return Workload(source, (n, n), arguments, reference=parallel(reference))


def vertex_normals(rng: np.random.Generator, scale: float) -> Workload:
    """Each triangle adds its area and direction to its corners."""
    source = """
@wp.kernel
def k(x: wp.array[wp.vec3], corners: wp.array2d[int], normals: wp.array[wp.vec3]):
    t = wp.tid()
    normal = wp.cross(x[corners[t, 1]] - x[corners[t, 0]], x[corners[t, 2]] - x[corners[t, 0]])
    for c in range(3):
        wp.atomic_add(normals, corners[t, c], normal)
"""

    def reference(x: Array, corners: Array, normals: Array) -> None:
        for t in range(len(corners)):
            first = load(x, corners[t, 0])
            normal = cross(sub(load(x, corners[t, 1]), first), sub(load(x, corners[t, 2]), first))
            for c in range(3):
                accumulate(normals, corners[t, c], normal)

    n = int(1_500_000 * scale)
    arguments = {"x": rng.random((n // 2, 3), F), "corners": nearby(rng, n, 3, n // 2), "normals": zeros(n // 2, 3)}
    return Workload(source, (n,), arguments, reference=serial(reference))


def ray_spheres(rng: np.random.Generator, scale: float) -> Workload:
    """The first of 40 spheres that each ray from the origin meets."""
    source = """
@wp.kernel
def k(spheres: wp.array[wp.vec4], rays: wp.array[wp.vec3], hit: wp.array[int], depth: wp.array[float]):
    i = wp.tid()
    direction = wp.normalize(rays[i])
    nearest = float(100.0)
    found = int(-1)
    for s in range(spheres.shape[0]):
        centre = wp.vec3(spheres[s][0], spheres[s][1], spheres[s][2])
        along = wp.dot(centre, direction)
        inside = spheres[s][3] * spheres[s][3] - wp.dot(centre, centre) + along * along
        if inside > 0.0:
            t = along - wp.sqrt(inside)
            if t > 0.0 and t < nearest:
                nearest = t
                found = s
    hit[i] = found
    depth[i] = nearest
"""

    def reference(spheres: Array, rays: Array, hit: Array, depth: Array) -> None:
        for i in prange(len(rays)):
            size = length(load(rays, i))
            direction = (rays[i, 0] / size, rays[i, 1] / size, rays[i, 2] / size)
            nearest, found = F(100), -1
            for s in range(len(spheres)):
                centre = load(spheres, s)
                along = dot(centre, direction)
                inside = spheres[s, 3] * spheres[s, 3] - dot(centre, centre) + along * along
                if inside > 0 and 0 < along - np.sqrt(inside) < nearest:
                    nearest, found = along - np.sqrt(inside), s
            hit[i], depth[i] = found, nearest

    n = int(400_000 * scale)
    spheres = np.hstack([uniform(rng, -4, 4, 40, 3), uniform(rng, 0.2, 0.7, 40, 1)])
    arguments = {"spheres": spheres, "rays": uniform(rng, -1, 1, n, 3), "hit": np.zeros(n, np.int32), "depth": zeros(n)}
    return Workload(source, (n,), arguments, outliers=1e-3, reference=parallel(reference))


def dense_layer(rng: np.random.Generator, scale: float) -> Workload:
    """A layer of a small network, with a thread for each output and no tiles."""
    source = """
@wp.kernel
def k(weights: wp.array2d[float], bias: wp.array[float], x: wp.array2d[float], y: wp.array2d[float]):
    sample, unit = wp.tid()
    total = bias[unit]
    for n in range(x.shape[1]):
        total += weights[unit, n] * x[sample, n]
    y[sample, unit] = wp.tanh(total)
"""

    def reference(weights: Array, bias: Array, x: Array, y: Array) -> None:
        for sample in prange(len(x)):
            for unit in range(len(bias)):
                total = bias[unit]
                for n in range(x.shape[1]):
                    total += weights[unit, n] * x[sample, n]
                y[sample, unit] = np.tanh(total)

    n = int(8000 * scale)
    arguments = {"weights": uniform(rng, -0.2, 0.2, 64, 48), "bias": uniform(rng, -1, 1, 64)}
    return Workload(
        source, (n, 64), arguments | {"x": rng.random((n, 48), F), "y": zeros(n, 64)}, reference=parallel(reference)
    )


def dense_layer_backward(rng: np.random.Generator, scale: float) -> Workload:
    """NumPy gives the gradient, since it depends on what a dynamic loop leaves in a variable."""
    workload = backward(dense_layer, "y")(rng, scale)
    weights, x = workload.array("weights").astype(np.float64), workload.array("x")
    by_total = workload.adjoints["y"] * (1 - np.tanh(x @ weights.T + workload.array("bias")) ** 2)
    expected = {"weights.grad": by_total.T @ x, "bias.grad": by_total.sum(axis=0), "x.grad": by_total @ weights}
    return replace(workload, expected=expected)


def reactions(rng: np.random.Generator, scale: float) -> Workload:
    """Each cell integrates its own chemistry in float64, with steps as long as its rates allow."""
    source = """
@wp.kernel
def k(heat: wp.array[wp.float64], mixture: wp.array[wp.vec2d], burnt: wp.array[wp.vec2d]):
    i = wp.tid()
    m = mixture[i]
    left = wp.float64(1.0)
    while left > wp.float64(0.0):
        rate = wp.float64(20.0) * wp.exp(wp.float64(-2.0) / (heat[i] + m[1]))
        dt = wp.min(left, wp.float64(0.3) / rate)
        m += wp.vec2d(-m[0], m[0]) * (rate * dt)
        left -= dt
    burnt[i] = m
"""

    def reference(heat: Array, mixture: Array, burnt: Array) -> None:
        for i in prange(len(heat)):
            fuel, ash, left = mixture[i, 0], mixture[i, 1], 1.0
            while left > 0:
                rate = 20 * math.exp(-2 / (heat[i] + ash))
                dt = min(left, 0.3 / rate)
                fuel, ash, left = fuel - fuel * (rate * dt), ash + fuel * (rate * dt), left - dt
            burnt[i, 0], burnt[i, 1] = fuel, ash

    n = int(60_000 * scale)
    arguments = {"heat": 0.2 + rng.random(n), "mixture": rng.random((n, 2)), "burnt": np.zeros((n, 2))}
    return Workload(source, (n,), arguments, tolerance=1e-9, reference=parallel(reference))


WORKLOADS: dict[str, Builder] = {
    "bilateral": bilateral,
    "vertex_normals": vertex_normals,
    "vertex_normals_backward": backward(vertex_normals, "normals"),
    "ray_spheres": ray_spheres,
    "dense_layer": dense_layer,
    "dense_layer_backward": dense_layer_backward,
    "reactions_f64": reactions,
}
