"""Times the compilation of a large matrix product with its adjoint, and the adjoints of stencils, on the CPU.

python benchmarks/adjoints.py                                      # under Warp
PYTHONPATH=build/python python -m weft benchmarks/adjoints.py      # under Weft
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import warp as wp

SIZE = 1024
Matrix: Any = wp.types.matrix((32, 32), float)


@wp.kernel(module="unique")
def multiply(a: wp.array[Matrix], b: wp.array[Matrix], out: wp.array[Matrix]) -> None:
    out[wp.tid()] = a[wp.tid()] * b[wp.tid()]


@wp.kernel
def apply_interior_stencil(x: wp.array2d[float], y: wp.array2d[float]) -> None:
    i, j = wp.tid()
    if i > 0 and j > 0 and i < SIZE - 1 and j < SIZE - 1:
        y[i, j] = x[i - 1, j] + x[i + 1, j] + x[i, j - 1] + x[i, j + 1] - 4.0 * x[i, j]


@wp.kernel
def apply_clamped_stencil(x: wp.array2d[float], y: wp.array2d[float]) -> None:
    i, j = wp.tid()
    rows = x[wp.max(i - 1, 0), j] + x[wp.min(i + 1, SIZE - 1), j]
    y[i, j] = rows + x[i, wp.max(j - 1, 0)] + x[i, wp.min(j + 1, SIZE - 1)] - 4.0 * x[i, j]


def measure_milliseconds(work: Callable[[], object]) -> float:
    """The median of the second half of the calls in one second, after one that compiles."""
    work()
    times: list[float] = []
    while sum(times) < 1:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[len(times) // 2 :])


def measure_stencil(kernel: Any) -> tuple[float, float]:
    x, y = (wp.ones((SIZE, SIZE), dtype=float, requires_grad=True) for _ in range(2))
    forward = measure_milliseconds(lambda: wp.launch(kernel, x.shape, [x, y]))
    with wp.Tape() as tape:
        wp.launch(kernel, x.shape, [x, y])
    return forward, measure_milliseconds(tape.backward)


def main() -> None:
    arrays = [wp.zeros(8, dtype=Matrix, requires_grad=True) for _ in range(3)]
    start = time.process_time()
    with wp.Tape() as tape:
        wp.launch(multiply, 8, arrays)
    tape.backward()
    print(f"first gradient of a 32 by 32 product: {time.process_time() - start:.3f} s of processor time")
    for kernel in (apply_interior_stencil, apply_clamped_stencil):
        print("{}: forward {:.2f} ms, backward {:.2f} ms".format(kernel.key, *measure_stencil(kernel)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as wp.config.kernel_cache_dir, wp.ScopedDevice("cpu"):
        main()
