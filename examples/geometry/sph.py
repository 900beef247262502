"""Weakly compressible smoothed-particle hydrodynamics, with collisions against a mesh and the ground."""

import warp as wp

SPACING = 0.05
SUPPORT = 2.0 * SPACING
RADIUS = 0.55 * SPACING
TIME_STEP = 0.002
STIFFNESS, VISCOSITY = 6000.0, 4.0
# The sum of the smoothing weights in the initial lattice.
REST_DENSITY = 1.0 + 6.0 * 0.75**3 + 12.0 * 0.5**3 + 8.0 * 0.25**3


@wp.kernel
def place_particles(x: wp.array3d[wp.vec3]) -> None:
    i, j, k = wp.tid()
    cell = wp.vec3(float(i - x.shape[0] // 2), float(j - x.shape[1] // 2), float(k))
    x[i, j, k] = wp.vec3(0.3, 0.1, 1.4) + SPACING * cell


@wp.kernel
def compute_pressures(grid: wp.uint64, x: wp.array[wp.vec3], pressures: wp.array[float]) -> None:
    i = wp.hash_grid_point_id(grid, wp.tid())
    density = float(0.0)
    for j in wp.hash_grid_query(grid, x[i], SUPPORT):
        weight = wp.max(1.0 - wp.length_sq(x[i] - x[j]) / (SUPPORT * SUPPORT), 0.0)
        density += weight * weight * weight
    pressures[i] = STIFFNESS * wp.max(density / REST_DENSITY - 1.0, 0.0)


@wp.kernel
def accelerate(
    grid: wp.uint64, x: wp.array[wp.vec3], v: wp.array[wp.vec3], pressures: wp.array[float], next_v: wp.array[wp.vec3]
) -> None:
    i = wp.hash_grid_point_id(grid, wp.tid())
    acceleration = wp.vec3(0.0, 0.0, -9.8)
    for j in wp.hash_grid_query(grid, x[i], SUPPORT):
        weight = 1.0 - wp.length(x[i] - x[j]) / SUPPORT
        if weight > 0.0:
            acceleration += (pressures[i] + pressures[j]) * weight * weight * wp.normalize(x[i] - x[j])
            acceleration += VISCOSITY * weight * (v[j] - v[i])
    next_v[i] = v[i] + TIME_STEP * acceleration


@wp.kernel
def move(mesh: wp.uint64, x: wp.array[wp.vec3], v: wp.array[wp.vec3], next_v: wp.array[wp.vec3]) -> None:
    i = wp.tid()
    position = x[i] + TIME_STEP * next_v[i]
    query = wp.mesh_query_point_sign_normal(mesh, position, RADIUS)
    if query.result:
        closest = wp.mesh_eval_position(mesh, query.face, query.u, query.v)
        position = closest + RADIUS * query.sign * wp.normalize(position - closest)
    position[2] = wp.max(position[2], RADIUS)
    v[i] = (position - x[i]) / TIME_STEP
    x[i] = position


@wp.kernel
def bound_particles(x: wp.array[wp.vec3], lowers: wp.array[wp.vec3], uppers: wp.array[wp.vec3]) -> None:
    i = wp.tid()
    lowers[i], uppers[i] = x[i] - wp.vec3(RADIUS), x[i] + wp.vec3(RADIUS)
