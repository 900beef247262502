"""Programs for Warp's Python API. Each returns the work to time, and the array of its results if it has one."""

from collections.abc import Callable
from typing import Any

import numpy as np
import warp as wp

from benchmarks.geometry import inputs

Program = tuple[Callable[[], object], Any]


@wp.kernel
def cast_rays(mesh: wp.uint64, origins: wp.array[wp.vec3], directions: wp.array[wp.vec3], out: wp.array[float]) -> None:
    i = wp.tid()
    hit = wp.mesh_query_ray(mesh, origins[i], directions[i], 100.0)
    out[i] = wp.where(hit.result, hit.t, 0.0)


@wp.kernel
def compute_distances(mesh: wp.uint64, points: wp.array[wp.vec3], out: wp.array[float]) -> None:
    i = wp.tid()
    closest = wp.mesh_query_point_sign_normal(mesh, points[i], 0.5)
    if closest.result:
        out[i] = closest.sign * wp.length(wp.mesh_eval_position(mesh, closest.face, closest.u, closest.v) - points[i])


@wp.kernel
def count_overlaps(bvh: wp.uint64, lowers: wp.array[wp.vec3], uppers: wp.array[wp.vec3], out: wp.array[float]) -> None:
    i = wp.tid()
    query, other, count = wp.bvh_query_aabb(bvh, lowers[i], uppers[i]), int(0), float(0.0)
    while wp.bvh_query_next(query, other):
        count += float(other != i)
    out[i] = count


@wp.kernel
def compute_density(grid: wp.uint64, points: wp.array[wp.vec3], out: wp.array[float]) -> None:
    i = wp.hash_grid_point_id(grid, wp.tid())
    density = float(0.0)
    for j in wp.hash_grid_query(grid, points[i], 1.0):
        weight = wp.max(1.0 - wp.length_sq(points[i] - points[j]), 0.0)
        density += weight * weight * weight
    out[i] = density


def make_mesh(scale: float) -> Any:
    points, indices = inputs.make_torus(scale)
    return wp.Mesh(wp.array(points, dtype=wp.vec3), wp.array(indices, dtype=int))


def prepare_query(kernel: Any, structure: Any, *vectors: inputs.Floats) -> Program:
    arrays, out = [wp.array(each, dtype=wp.vec3) for each in vectors], wp.zeros(len(vectors[0]))
    return lambda: wp.launch(kernel, len(out), [structure.id, *arrays, out]), out


def prepare_mesh_build(scale: float) -> Program:
    mesh = make_mesh(scale)
    return lambda: wp.Mesh(mesh.points, mesh.indices), None


def prepare_broad_phase(scale: float) -> Program:
    rng = np.random.default_rng(0)
    lowers = rng.random((int(100_000 * scale), 3), np.float32) * 40 * scale ** (1 / 3)
    uppers = lowers + 1.5 * rng.random(lowers.shape, np.float32)
    bvh = wp.Bvh(wp.array(lowers, dtype=wp.vec3), wp.array(uppers, dtype=wp.vec3))
    return prepare_query(count_overlaps, bvh, lowers, uppers)


def prepare_sph_step(scale: float) -> Program:
    positions = np.random.default_rng(0).random((int(100_000 * scale), 3)) * 28 * scale ** (1 / 3)
    points, grid, out = wp.array(positions, dtype=wp.vec3), wp.HashGrid(64, 64, 64), wp.zeros(len(positions))
    return lambda: (grid.build(points, 1.0), wp.launch(compute_density, len(out), [grid.id, points, out])), out


PROGRAMS: dict[str, Callable[[float], Program]] = {
    "camera_rays": lambda scale: prepare_query(cast_rays, make_mesh(scale), *inputs.make_camera_rays(scale)),
    "random_rays": lambda scale: prepare_query(cast_rays, make_mesh(scale), *inputs.make_random_rays(scale)),
    "signed_distance": lambda scale: prepare_query(
        compute_distances, make_mesh(scale), inputs.make_random_rays(scale)[0][: int(30_000 * scale)]
    ),
    "mesh_build": prepare_mesh_build,
    "mesh_refit": lambda scale: (make_mesh(scale).refit, None),
    "broad_phase": prepare_broad_phase,
    "sph_step": prepare_sph_step,
}
