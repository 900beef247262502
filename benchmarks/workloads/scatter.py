"""Floats added into random targets: all into one, into a table that fits the cache, and into one that does not."""

from functools import partial

import numpy as np

from benchmarks.workload import Builder, Workload

SOURCE = """
@wp.kernel
def k(targets: wp.array[int], values: wp.array[float], totals: wp.array[float]):
    i = wp.tid()
    wp.atomic_add(totals, targets[i], values[i])
"""


def scatter(rng: np.random.Generator, scale: float, count: int, deterministic: bool) -> Workload:
    n = int(8_000_000 * scale)
    targets = rng.integers(0, count, n, np.int32)
    # Quarters that mostly cancel: every partial sum is exact in float32, whatever the order.
    values = (rng.integers(-8, 9, n) / 4).astype(np.float32)
    arguments = {"targets": targets, "values": values, "totals": np.zeros(count, np.float32)}
    expected = {"totals": np.bincount(targets, values, count)}
    return Workload(SOURCE, (n,), arguments, expected, tolerance=0, deterministic=deterministic)


WORKLOADS: dict[str, Builder] = {
    f"scatter_{label}{suffix}": partial(scatter, count=count, deterministic=bool(suffix))
    for label, count in (("1", 1), ("1k", 1000), ("10m", 10_000_000))
    for suffix in ("", "_deterministic")
}
