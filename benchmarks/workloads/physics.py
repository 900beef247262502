"""Long kernels, in the manner of solid, cloth and particle solvers."""

import math

import numpy as np
from numba import prange

from benchmarks.toolkit import (
    F,
    Vector,
    accumulate,
    add,
    combine,
    cross,
    dot,
    length,
    load,
    mul,
    nearby,
    parallel,
    serial,
    store,
    sub,
    uniform,
    zeros,
)
from benchmarks.workload import Array, Builder, Workload, backward


def tetrahedra(rng: np.random.Generator, scale: float) -> Workload:
    """Damped neo-Hookean finite elements, which add their forces to shared nodes."""
    source = """
@wp.func
def edges(x: wp.array[wp.vec3], a: int, b: int, c: int, d: int):
    return wp.matrix_from_cols(x[b] - x[a], x[c] - x[a], x[d] - x[a])

@wp.kernel
def k(x: wp.array[wp.vec3], v: wp.array[wp.vec3], nodes: wp.array2d[int], rest: wp.array[wp.mat33],
      material: wp.array2d[float], force: wp.array[wp.vec3]):
    t = wp.tid()
    a = nodes[t, 0]
    b = nodes[t, 1]
    c = nodes[t, 2]
    d = nodes[t, 3]
    shear = material[t, 0]
    bulk = material[t, 1]
    damping = material[t, 2]

    inverse = rest[t]
    volume = 1.0 / (6.0 * wp.determinant(inverse))
    f = edges(x, a, b, c, d) * inverse
    rate = edges(v, a, b, c, d) * inverse
    columns = wp.transpose(f)
    cofactor = wp.matrix_from_cols(
        wp.cross(columns[1], columns[2]), wp.cross(columns[2], columns[0]), wp.cross(columns[0], columns[1]))
    stretch = wp.ddot(f, f)
    pressure = bulk * (wp.determinant(f) - 1.0) - 0.75 * shear
    stress = f * (shear * (1.0 - 1.0 / (stretch + 1.0))) + cofactor * pressure + rate * damping

    pulls = inverse * wp.transpose(stress) * volume
    wp.atomic_add(force, a, pulls[0] + pulls[1] + pulls[2])
    wp.atomic_sub(force, b, pulls[0])
    wp.atomic_sub(force, c, pulls[1])
    wp.atomic_sub(force, d, pulls[2])
"""

    @serial
    def gradient(x: Array, nodes: Array, m: Array) -> tuple[Vector, Vector, Vector]:
        origin = load(x, nodes[0])
        p, q, r = sub(load(x, nodes[1]), origin), sub(load(x, nodes[2]), origin), sub(load(x, nodes[3]), origin)
        return combine(p, q, r, load(m.T, 0)), combine(p, q, r, load(m.T, 1)), combine(p, q, r, load(m.T, 2))

    def reference(x: Array, v: Array, nodes: Array, rest: Array, material: Array, force: Array) -> None:
        for t in range(len(nodes)):
            shear, bulk, damping = load(material, t)
            m = rest[t]
            volume = F(1) / (F(6) * dot(load(m, 0), cross(load(m, 1), load(m, 2))))
            f, g, h = gradient(x, nodes[t], m)
            df, dg, dh = gradient(v, nodes[t], m)
            stretch = dot(f, f) + dot(g, g) + dot(h, h)
            pressure = bulk * (dot(f, cross(g, h)) - F(1)) - F(0.75) * shear
            weights = (shear * (F(1) - F(1) / (stretch + F(1))), pressure, damping)
            p, q = combine(f, cross(g, h), df, weights), combine(g, cross(h, f), dg, weights)
            r = combine(h, cross(f, g), dh, weights)
            total = (F(0), F(0), F(0))
            for n in range(3):
                pull = mul(combine(p, q, r, load(m, n)), volume)
                accumulate(force, nodes[t, n + 1], mul(pull, F(-1)))
                total = add(total, pull)
            accumulate(force, nodes[t, 0], total)

    n = int(400_000 * scale)
    points = max(n // 5, 64)
    x, v = rng.random((2, points, 3), F)
    arguments = {"x": x, "v": v, "nodes": nearby(rng, n, 4, points)}
    arguments["rest"] = np.eye(3, dtype=F) + uniform(rng, -0.2, 0.2, n, 3, 3)
    arguments |= {"material": uniform(rng, 0.5, 2, n, 3), "force": zeros(points, 3)}
    return Workload(source, (n,), arguments, reference=serial(reference))


def cloth_contact(rng: np.random.Generator, scale: float) -> Workload:
    """Finds the closest point of a triangle, region by region, and then a penalty force with friction."""
    source = """
@wp.func
def closest(a: wp.vec3, b: wp.vec3, c: wp.vec3, p: wp.vec3):
    ab = b - a
    ac = c - a
    s1 = wp.dot(ab, p - a)
    t1 = wp.dot(ac, p - a)
    if s1 <= 0.0 and t1 <= 0.0:
        return wp.vec3(1.0, 0.0, 0.0)
    s2 = wp.dot(ab, p - b)
    t2 = wp.dot(ac, p - b)
    if s2 >= 0.0 and t2 <= s2:
        return wp.vec3(0.0, 1.0, 0.0)
    s3 = wp.dot(ab, p - c)
    t3 = wp.dot(ac, p - c)
    if t3 >= 0.0 and s3 <= t3:
        return wp.vec3(0.0, 0.0, 1.0)
    areas = wp.vec3(s2 * t3 - s3 * t2, s3 * t1 - s1 * t3, s1 * t2 - s2 * t1)
    if areas[2] <= 0.0 and s1 >= 0.0 and s2 <= 0.0:
        return wp.vec3(-s2, s1, 0.0) / (s1 - s2)
    if areas[1] <= 0.0 and t1 >= 0.0 and t3 <= 0.0:
        return wp.vec3(-t3, 0.0, t1) / (t1 - t3)
    if areas[0] <= 0.0 and t2 >= s2 and s3 >= t3:
        return wp.vec3(0.0, s3 - t3, t2 - s2) / (t2 - s2 + s3 - t3)
    return areas / (areas[0] + areas[1] + areas[2])

@wp.kernel
def k(margin: float, x: wp.array[wp.vec3], v: wp.array[wp.vec3], pairs: wp.array[wp.vec4i], force: wp.array[wp.vec3]):
    i = wp.tid()
    n = pairs[i]
    p = x[n[3]]
    w = closest(x[n[0]], x[n[1]], x[n[2]], p)
    gap = p - (x[n[0]] * w[0] + x[n[1]] * w[1] + x[n[2]] * w[2])
    distance = wp.length(gap)
    if distance >= margin or distance < 0.01:
        force[i] = wp.vec3()
        return
    normal = gap / distance
    relative = v[n[3]] - (v[n[0]] * w[0] + v[n[1]] * w[1] + v[n[2]] * w[2])
    approach = wp.dot(relative, normal)
    push = (margin - distance) * (100.0 - 10.0 * wp.min(approach, 0.0))
    slip = relative - normal * approach
    force[i] = normal * push - slip * wp.min(20.0, 0.5 * push / (wp.length(slip) + 0.001))
"""

    @serial
    def closest(a: Vector, b: Vector, c: Vector, p: Vector) -> Vector:
        ab, ac, zero, one = sub(b, a), sub(c, a), F(0), F(1)
        s1, t1 = dot(ab, sub(p, a)), dot(ac, sub(p, a))
        if s1 <= 0 and t1 <= 0:
            return one, zero, zero
        s2, t2 = dot(ab, sub(p, b)), dot(ac, sub(p, b))
        if s2 >= 0 and t2 <= s2:
            return zero, one, zero
        s3, t3 = dot(ab, sub(p, c)), dot(ac, sub(p, c))
        if t3 >= 0 and s3 <= t3:
            return zero, zero, one
        w = s2 * t3 - s3 * t2, s3 * t1 - s1 * t3, s1 * t2 - s2 * t1
        if w[2] <= 0 and s1 >= 0 and s2 <= 0:
            w = -s2, s1, zero
        elif w[1] <= 0 and t1 >= 0 and t3 <= 0:
            w = -t3, zero, t1
        elif w[0] <= 0 and t2 >= s2 and s3 >= t3:
            w = zero, s3 - t3, t2 - s2
        total = w[0] + w[1] + w[2]
        return w[0] / total, w[1] / total, w[2] / total

    def reference(margin: np.float32, x: Array, v: Array, pairs: Array, force: Array) -> None:
        for i in prange(len(pairs)):
            a, b, c, p = pairs[i, 0], pairs[i, 1], pairs[i, 2], pairs[i, 3]
            w = closest(load(x, a), load(x, b), load(x, c), load(x, p))
            gap = sub(load(x, p), combine(load(x, a), load(x, b), load(x, c), w))
            distance = length(gap)
            if distance >= margin or distance < F(0.01):
                store(force, i, (F(0), F(0), F(0)))
                continue
            normal = mul(gap, F(1) / distance)
            relative = sub(load(v, p), combine(load(v, a), load(v, b), load(v, c), w))
            approach = dot(relative, normal)
            push = (margin - distance) * (F(100) - F(10) * min(approach, F(0)))
            slip = sub(relative, mul(normal, approach))
            grip = min(F(20), F(0.5) * push / (length(slip) + F(0.001)))
            store(force, i, sub(mul(normal, push), mul(slip, grip)))

    n = int(800_000 * scale)
    points = max(n // 4, 64)
    x, v = rng.random((2, points, 3), F)
    arguments = {"margin": 0.375, "x": x, "v": v, "pairs": nearby(rng, n, 4, points), "force": zeros(n, 3)}
    return Workload(source, (n,), arguments, tolerance=1e-3, outliers=1e-3, reference=parallel(reference))


def particle_to_grid(rng: np.random.Generator, scale: float) -> Workload:
    """The material point method's transfer of momentum and mass to 27 nodes."""
    source = """
@wp.kernel
def k(x: wp.array[wp.vec3], v: wp.array[wp.vec3], affine: wp.array[wp.mat33], momentum: wp.array3d[wp.vec3],
      mass: wp.array3d[float]):
    p = wp.tid()
    base = wp.vec3i(int(x[p][0] - 0.5), int(x[p][1] - 0.5), int(x[p][2] - 0.5))
    f = x[p] - wp.vec3(base)
    below = wp.vec3(1.5) - f
    middle = f - wp.vec3(1.0)
    above = f - wp.vec3(0.5)
    w = wp.matrix_from_rows(
        0.5 * wp.cw_mul(below, below), wp.vec3(0.75) - wp.cw_mul(middle, middle), 0.5 * wp.cw_mul(above, above))
    for a in range(3):
        for b in range(3):
            for c in range(3):
                weight = w[a, 0] * w[b, 1] * w[c, 2]
                carried = v[p] + affine[p] * (wp.vec3(float(a), float(b), float(c)) - f)
                wp.atomic_add(momentum, base[0] + a, base[1] + b, base[2] + c, weight * carried)
                wp.atomic_add(mass, base[0] + a, base[1] + b, base[2] + c, weight)
"""

    @serial
    def spline(f: np.float32) -> Vector:
        return F(0.5) * (F(1.5) - f) ** 2, F(0.75) - (f - F(1)) ** 2, F(0.5) * (f - F(0.5)) ** 2

    def reference(x: Array, v: Array, affine: Array, momentum: Array, mass: Array) -> None:
        for p in range(len(x)):
            i, j, k = int(x[p, 0] - F(0.5)), int(x[p, 1] - F(0.5)), int(x[p, 2] - F(0.5))
            f = sub(load(x, p), (F(i), F(j), F(k)))
            wx, wy, wz = spline(f[0]), spline(f[1]), spline(f[2])
            velocity, m0, m1, m2 = load(v, p), load(affine[p], 0), load(affine[p], 1), load(affine[p], 2)
            for a in range(3):
                for b in range(3):
                    for c in range(3):
                        weight, d = wx[a] * wy[b] * wz[c], sub((F(a), F(b), F(c)), f)
                        momentum[i + a, j + b, k + c, 0] += weight * (velocity[0] + dot(m0, d))
                        momentum[i + a, j + b, k + c, 1] += weight * (velocity[1] + dot(m1, d))
                        momentum[i + a, j + b, k + c, 2] += weight * (velocity[2] + dot(m2, d))
                        mass[i + a, j + b, k + c] += weight

    n = int(200_000 * scale)
    side = math.ceil((n / 2) ** (1 / 3)) + 3
    arguments = {"x": uniform(rng, 1, side - 2, n, 3), "v": rng.random((n, 3), F), "affine": rng.random((n, 3, 3), F)}
    arguments |= {"momentum": zeros(side, side, side, 3), "mass": zeros(side, side, side)}
    return Workload(source, (n,), arguments, reference=serial(reference))


WORKLOADS: dict[str, Builder] = {
    "tetrahedra": tetrahedra,
    "tetrahedra_backward": backward(tetrahedra, "force"),
    "cloth_contact": cloth_contact,
    "cloth_contact_backward": backward(cloth_contact, "force"),
    "particle_to_grid": particle_to_grid,
    "particle_to_grid_backward": backward(particle_to_grid, "momentum", "mass"),
}
