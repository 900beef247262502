"""The ray and build programs on Embree 4, from the `embreex` package. Numba calls `rtcIntersect1` on every core."""

import ctypes
import importlib.metadata
from collections.abc import Callable
from ctypes import c_int, c_size_t, c_void_p
from typing import Any

import numba
import numpy as np

from benchmarks.geometry import inputs

PATH = next(path for path in importlib.metadata.files("embreex") or () if path.name.startswith("libembree4"))
LIBRARY = ctypes.CDLL(str(PATH.locate()))
TRIANGLE_GEOMETRY, INDEX_BUFFER, VERTEX_BUFFER, UINT3, FLOAT3 = 0, 0, 1, 0x5003, 0x9003
# The indices of `tfar` and `mask` in an `RTCRayHit` of 32-bit words, and its padded length.
T_FAR, MASK, RAY_WORDS = 8, 9, 24


def bind(name: str, *parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(c_void_p, *parameters)((name, LIBRARY))


intersect = bind("rtcIntersect1", c_void_p, c_void_p, c_void_p)
DEVICE = bind("rtcNewDevice", c_void_p)(None)


def build_scene(points: inputs.Floats, indices: Any) -> int:
    scene = bind("rtcNewScene", c_void_p)(DEVICE)
    geometry = bind("rtcNewGeometry", c_void_p, c_int)(DEVICE, TRIANGLE_GEOMETRY)
    allocate = bind("rtcSetNewGeometryBuffer", c_void_p, c_int, c_int, c_int, c_size_t, c_size_t)
    for kind, element, data in ((VERTEX_BUFFER, FLOAT3, points), (INDEX_BUFFER, UINT3, indices)):
        ctypes.memmove(allocate(geometry, kind, 0, element, 12, data.size // 3), data.ctypes.data, data.nbytes)
    bind("rtcCommitGeometry", c_void_p)(geometry)
    bind("rtcAttachGeometry", c_void_p, c_void_p)(scene, geometry)
    bind("rtcReleaseGeometry", c_void_p)(geometry)
    bind("rtcCommitScene", c_void_p)(scene)
    return int(scene)


@numba.njit(parallel=True)
def cast_rays(scene: int, origins: inputs.Floats, directions: inputs.Floats, out: inputs.Floats) -> None:
    for chunk in numba.prange(len(out) // 512 + 1):
        ray = np.zeros(RAY_WORDS, np.float32)
        ray.view(np.int32)[MASK] = -1
        for i in range(512 * chunk, min(512 * chunk + 512, len(out))):
            for axis in range(3):
                ray[axis], ray[4 + axis] = origins[i, axis], directions[i, axis]
            ray[T_FAR] = 100.0
            intersect(scene, ray.ctypes.data, 0)
            out[i] = ray[T_FAR] if ray[T_FAR] < 100.0 else 0.0


def prepare_rays(scale: float, origins: inputs.Floats, directions: inputs.Floats) -> tuple[Callable[[], object], Any]:
    scene, out = build_scene(*inputs.make_torus(scale)), np.zeros(len(origins), np.float32)
    return lambda: cast_rays(scene, origins, directions, out), out


def prepare_mesh_build(scale: float) -> tuple[Callable[[], object], Any]:
    mesh = inputs.make_torus(scale)
    return lambda: bind("rtcReleaseScene", c_void_p)(build_scene(*mesh)), None


PROGRAMS = {
    "camera_rays": lambda scale: prepare_rays(scale, *inputs.make_camera_rays(scale)),
    "random_rays": lambda scale: prepare_rays(scale, *inputs.make_random_rays(scale)),
    "mesh_build": prepare_mesh_build,
}
