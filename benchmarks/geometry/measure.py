"""Times one implementation. Each runs in a process of its own, since Weft and Warp are both imported as `warp`."""

import importlib
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.runners.warp_api import start_warp


def measure(implementation: str, scale: float) -> dict[str, tuple[float, Any]]:
    """Returns the median time and the results of each program."""
    measurements = {}
    with tempfile.TemporaryDirectory() as cache:
        if implementation != "embree":
            start_warp(Path(cache), implementation).set_device("cpu")
        module = importlib.import_module(
            f"benchmarks.geometry.{'embree' if implementation == 'embree' else 'programs'}"
        )
        for name, prepare in module.PROGRAMS.items():
            work, out = prepare(scale)
            work()
            times: list[float] = []
            while len(times) < 3 or (len(times) < 40 and sum(times) < 500):
                start = time.perf_counter()
                work()
                times.append((time.perf_counter() - start) * 1e3)
            measurements[name] = median(times), np.array(out.numpy() if hasattr(out, "numpy") else out)
    return measurements
