"""Shared by the workloads: input arrays, and vector arithmetic on tuples for the Numba reference implementations."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

from benchmarks.workload import Array

F = np.float32
Vector = tuple[Any, Any, Any]
Quaternion = tuple[Any, Any, Any, Any]
Function = TypeVar("Function", bound=Callable[..., Any])

parallel: Callable[[Function], Function] = numba.njit(parallel=True, error_model="numpy")
serial: Callable[[Function], Function] = numba.njit(error_model="numpy")
"""For helpers, and for scatters: Numba has no atomics on the CPU."""


def zeros(*shape: int) -> Array:
    return np.zeros(shape, F)


def uniform(rng: np.random.Generator, low: float, high: float, *shape: int) -> Array:
    return F(low) + F(high - low) * rng.random(shape, F)


def unit_vectors(rng: np.random.Generator, *shape: int) -> Array:
    vectors = rng.standard_normal(shape, F)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def nearby(rng: np.random.Generator, rows: int, columns: int, count: int) -> Array:
    """For each row, distinct indices below `count` that lie close together, as in a well-ordered mesh."""
    steps = np.cumsum(rng.integers(1, 12, (rows, columns), np.int32), axis=1)
    return np.asarray((np.arange(rows)[:, None] * count // rows + steps) % count, np.int32)


@serial
def load(a: Array, i: int) -> Vector:
    return a[i, 0], a[i, 1], a[i, 2]


@serial
def store(a: Array, i: int, v: Vector) -> None:
    a[i, 0], a[i, 1], a[i, 2] = v


@serial
def accumulate(a: Array, i: int, v: Vector) -> None:
    store(a, i, add(load(a, i), v))


@serial
def add(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@serial
def sub(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@serial
def mul(a: Vector, s: Any) -> Vector:
    return a[0] * s, a[1] * s, a[2] * s


@serial
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@serial
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@serial
def length(a: Vector) -> Any:
    return np.sqrt(dot(a, a))


@serial
def combine(a: Vector, b: Vector, c: Vector, weights: Vector) -> Vector:
    return add(add(mul(a, weights[0]), mul(b, weights[1])), mul(c, weights[2]))


@serial
def clamp(x: Any, low: Any, high: Any) -> Any:
    return min(max(x, low), high)


@serial
def rotate(q: Quaternion, v: Vector) -> Vector:
    twice = mul(cross(q[:3], v), F(2))
    return add(add(v, mul(twice, q[3])), cross(q[:3], twice))


@serial
def compose(p: Quaternion, q: Quaternion) -> Quaternion:
    x, y, z = add(add(mul(q[:3], p[3]), mul(p[:3], q[3])), cross(p[:3], q[:3]))
    return x, y, z, p[3] * q[3] - dot(p[:3], q[:3])
