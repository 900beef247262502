"""Times host code. Run it with `weft script` and with `python -m weft`; `--count 1` leaves little but the start-up."""

import argparse
import time
from collections.abc import Callable

import numpy as np

import weft as wp


@wp.kernel
def add(x: wp.array[float], step: float) -> None:
    x[wp.tid()] += step


def launch_repeatedly(count: int) -> None:
    for _ in range(count):
        wp.launch(add, dim=16, inputs=[x, 1.0])


def compute_integers(count: int) -> None:
    total = 0
    for index in range(count):
        total += index * 2 % 7


def compute_sines(count: int) -> None:
    np.sin(np.arange(10 * count) * 0.5).sum()


def report_time(name: str, function: Callable[[int], None], count: int) -> None:
    function(1)
    start = time.perf_counter()
    function(count)
    print(f"{name}: {(time.perf_counter() - start) / count * 1e6:.2f} us")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--count", type=int, default=100_000)
repetition_count = parser.parse_args().count
wp.set_device("cpu")
x = wp.zeros(16, dtype=float)
report_time("a launch", launch_repeatedly, repetition_count)
report_time("an iteration of integer arithmetic", compute_integers, repetition_count)
report_time("10 elements of a NumPy expression", compute_sines, repetition_count)
