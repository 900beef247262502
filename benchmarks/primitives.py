"""Times the parallel primitives, volumes and textures beside Warp: `python -m benchmarks.primitives`.

Each time is the median of 9 calls after a first, in milliseconds. Both packages must be importable.
"""

import multiprocessing
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.runners import milliseconds
from benchmarks.runners.warp_api import import_file, start_warp

SOURCE = """import warp as wp
@wp.kernel(enable_backward=False)
def march(volume: wp.uint64, points: wp.array[wp.vec3], totals: wp.array[float]):
    total = float(0.0)
    for step in range(60):
        total += wp.volume_sample_f(volume, points[wp.tid()] + wp.vec3(0.0, 0.0, float(step)), wp.Volume.LINEAR)
    totals[wp.tid()] = total

@wp.kernel(enable_backward=False)
def sample(texture: wp.Texture3D, points: wp.array[wp.vec3], values: wp.array[float]):
    values[wp.tid()] = wp.texture_sample(texture, points[wp.tid()], dtype=float)
"""
COUNT = 2_000_000


def measure(package: str, directory: Path) -> dict[str, float]:
    wp, rng = start_warp(directory / "cache", package), np.random.default_rng(0)
    wp.set_device("cpu")
    kernels = import_file(directory / "kernels.py", SOURCE)
    unsorted, floats = wp.array(rng.integers(0, 2**30, 2 * COUNT), int), wp.array(rng.random(COUNT), float)
    keys, values, results, total = wp.clone(unsorted), wp.clone(unsorted), wp.clone(floats), wp.zeros(1)
    runs = wp.array(np.sort(rng.integers(0, COUNT // 4, COUNT)), int)
    density = rng.random((64, 64, 64), np.float32)
    volume, texture = wp.Volume.load_from_numpy(density), wp.Texture3D(density)
    x, y = np.meshgrid(*[np.linspace(0, 63, 128)] * 2)
    origins = wp.array(np.stack([x, y, np.full_like(x, 0.5)], -1).reshape(-1, 3), wp.vec3)
    points = wp.array(rng.random((500_000, 3)), wp.vec3)
    voxels = wp.array(rng.integers(-300, 300, (100_000, 3)), wp.vec3i)
    workloads: dict[str, Callable[[], object]] = {
        "copy and sort": lambda: (wp.copy(keys, unsorted), wp.utils.radix_sort_pairs(keys, values, COUNT)),
        "scan": lambda: wp.utils.array_scan(floats, results),
        "sum": lambda: wp.utils.array_sum(floats, total),
        "run-length encoding": lambda: wp.utils.runlength_encode(runs, keys, values),
        "volume march": lambda: wp.launch(kernels.march, len(origins), [volume.id, origins, results]),
        "volume from voxels": lambda: wp.Volume.allocate_by_voxels(voxels, 1.0),
        "3-D texture": lambda: wp.launch(kernels.sample, len(points), [texture, points, results]),
    }
    return {name: median([milliseconds(work) for _ in range(10)][1:]) for name, work in workloads.items()}


def main() -> None:
    context = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as directory, context.Pool(1, maxtasksperchild=1) as pool:
        warp_times, weft_times = (pool.apply(measure, (package, Path(directory))) for package in ("warp", "weft"))
    print(f"{'':24}{'warp':>10}{'weft':>10}{'x warp':>10}")
    for name, time in warp_times.items():
        print(f"{name:24}{time:10.2f}{weft_times[name]:10.2f}{time / weft_times[name]:10.1f}")


if __name__ == "__main__":
    main()
