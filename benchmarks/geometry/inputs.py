"""The mesh and the rays that all implementations are given."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def make_torus(scale: float) -> tuple[Floats, NDArray[np.int32]]:
    """Returns the points and indices of a bumpy closed surface with 180,000 triangles at scale 1."""
    count = max(16, int(300 * scale**0.5))
    u, v = np.meshgrid(*[np.linspace(0, 2 * np.pi, count, endpoint=False)] * 2, indexing="ij")
    radius = 0.3 + 0.04 * np.sin(9 * u) * np.cos(7 * v)
    ring = 1 + radius * np.cos(v)
    points = np.stack([ring * np.cos(u), ring * np.sin(u), radius * np.sin(v)], -1).reshape(-1, 3)
    a = np.arange(count**2).reshape(count, count)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    return points.astype(np.float32), np.stack([a, b, c, a, c, d], -1).ravel().astype(np.int32)


def normalize_rays(origins: NDArray[np.float64], directions: NDArray[np.float64]) -> tuple[Floats, Floats]:
    unit_directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return origins.astype(np.float32), unit_directions.astype(np.float32)


def make_camera_rays(scale: float) -> tuple[Floats, Floats]:
    x, y = np.meshgrid(*[np.linspace(-1.4, 1.4, int(512 * scale**0.5))] * 2)
    origins = np.tile([0.0, -2.0, 3.0], (x.size, 1))
    return normalize_rays(origins, np.stack([x, y, 0 * x], -1).reshape(-1, 3) - origins)


def make_random_rays(scale: float) -> tuple[Floats, Floats]:
    rng, shape = np.random.default_rng(0), (int(262_144 * scale), 3)
    return normalize_rays(rng.uniform(-1.4, 1.4, shape) * [1, 1, 0.3], rng.standard_normal(shape))
