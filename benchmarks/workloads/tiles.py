"""Tile builtins. None of these results depends on the number of lanes, which is one for Warp on the CPU."""

import numpy as np

from benchmarks.workload import Builder, Workload, backward

F = np.float32

MATMUL = """
@wp.kernel
def k(a: wp.array2d[float], b: wp.array2d[float], out: wp.array2d[float]):
    i, j = wp.tid()
    total = wp.tile_zeros(shape=(32, 64), dtype=float)
    for start in range(0, a.shape[1], 32):
        left = wp.tile_load(a, shape=(32, 32), offset=(32 * i, start))
        right = wp.tile_load(b, shape=(32, 64), offset=(start, 64 * j))
        wp.tile_matmul(left, right, total)
    wp.tile_store(out, total, offset=(32 * i, 64 * j))
"""

CHOLESKY = """
@wp.kernel
def k(a: wp.array3d[float], out: wp.array3d[float]):
    i = wp.tid()
    wp.tile_store(out[i], wp.tile_cholesky(wp.tile_load(a[i], shape=(32, 32))))
"""

SORT = """
@wp.kernel
def k(x: wp.array2d[float], out: wp.array2d[float], order: wp.array2d[int]):
    i = wp.tid()
    keys = wp.tile_load(x[i], shape=512, storage="shared")
    indices = wp.tile_arange(512, dtype=int, storage="shared")
    wp.tile_sort(keys, indices)
    wp.tile_store(out[i], keys)
    wp.tile_store(order[i], indices)
"""

SCAN = """
@wp.kernel
def k(x: wp.array2d[float], out: wp.array2d[float]):
    i = wp.tid()
    wp.tile_store(out[i], wp.tile_scan_inclusive(wp.tile_load(x[i], shape=512)))
"""


def matmul(rng: np.random.Generator, scale: float) -> Workload:
    n = max(1, round(10 * scale ** (1 / 3))) * 64
    a, b = rng.random((2, n, n), F)
    return Workload(MATMUL, (n // 32, n // 64), {"a": a, "b": b, "out": np.zeros((n, n), F)}, block_dim=64)


def cholesky(rng: np.random.Generator, scale: float) -> Workload:
    roots = rng.standard_normal((max(1, int(2000 * scale)), 32, 32), F)
    a = roots @ roots.swapaxes(1, 2) + 32 * np.eye(32, dtype=F)
    return Workload(CHOLESKY, (len(a),), {"a": a, "out": np.zeros_like(a)}, block_dim=64)


def sort(rng: np.random.Generator, scale: float) -> Workload:
    # Distinct keys, since equal ones may come in any order.
    x = rng.permuted(np.tile(np.arange(512, dtype=F), (max(1, int(1000 * scale)), 1)), axis=1)
    arguments = {"x": x, "out": np.zeros_like(x), "order": np.zeros(x.shape, np.int32)}
    return Workload(SORT, (len(x),), arguments, {"out": np.sort(x), "order": np.argsort(x)}, tolerance=0, block_dim=64)


def scan(rng: np.random.Generator, scale: float) -> Workload:
    x = rng.random((max(1, int(4000 * scale)), 512), F)
    return Workload(SCAN, (len(x),), {"x": x, "out": np.zeros_like(x)}, {"out": np.cumsum(x, 1)}, block_dim=64)


WORKLOADS: dict[str, Builder] = {
    "tile_matmul": matmul,
    "tile_matmul_backward": backward(matmul, "out"),
    "tile_cholesky": cholesky,
    "tile_sort": sort,
    "tile_scan": scan,
}
