"""What small jobs cost beside Warp: one launch, one new kernel, and a whole run from the shell."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from types import ModuleType

from benchmarks.runners import milliseconds
from benchmarks.runners.warp_api import import_file, start_warp

SOURCE = """import warp as wp
@wp.kernel(enable_backward=False)
def k(a: float, x: wp.array[float], y: wp.array[float]):
    i = wp.tid()
    y[i] = a * x[i] + y[i] + NUMBER.0
"""

WARP_JOB = """import warp as wp
wp.config.log_level = wp.LOG_WARNING
wp.config.kernel_cache_dir = "job-cache"
from job import k
y = wp.zeros(4, dtype=float, device="cpu")
wp.launch(k, dim=4, inputs=[2.0, wp.array([1.0, 2.0, 3.0, 4.0], dtype=float, device="cpu"), y], device="cpu")
print(y)
"""

LAUNCHES = 20_000


def warp_in_process(warp: ModuleType, directory: Path) -> dict[str, float]:
    kernels = [import_file(directory / f"small{n}.py", SOURCE.replace("NUMBER", str(n))).k for n in range(6)]
    compiles = [milliseconds(partial(warp.load_module, kernel.module, "cpu")) for kernel in kernels]
    inputs = [2.0, warp.zeros(1, dtype=float, device="cpu"), warp.zeros(1, dtype=float, device="cpu")]
    recorded = warp.launch(kernels[0], dim=1, inputs=inputs, device="cpu", record_cmd=True)
    plain_ms = milliseconds(lambda: [warp.launch(kernels[0], 1, inputs, device="cpu") for _ in range(LAUNCHES)])
    recorded_ms = milliseconds(lambda: [recorded.launch() for _ in range(LAUNCHES)])
    return {
        "launch_us": 1e3 * plain_ms / LAUNCHES,
        "prepared_launch_us": 1e3 * recorded_ms / LAUNCHES,
        "new_kernel_ms": median(compiles[1:]),
    }


def whole_run_ms(words: list[str], directory: Path) -> float:
    """The first run warms the cache."""
    environment = os.environ | {"WEFT_CACHE_DIR": str(directory / "weft-cache")}

    def run() -> None:
        subprocess.run(words, cwd=directory, env=environment, check=True, capture_output=True)

    return median([milliseconds(run) for _ in range(8)][1:])


def compare(weft: Path, directory: Path, cycles: int) -> None:
    warp_times = warp_in_process(start_warp(directory / "cache"), directory)
    weft_times = json.loads(subprocess.run([weft.with_name("latency"), SOURCE], check=True, capture_output=True).stdout)

    (directory / "job.py").write_text(SOURCE.replace("NUMBER", "0"))
    warp_times["whole_run_ms"] = whole_run_ms([sys.executable, "-c", WARP_JOB], directory)
    arguments = ["a=2", "x=[1, 2, 3, 4]", "y=zeros(4)", "--dim", "4"]
    weft_times["whole_run_ms"] = whole_run_ms([str(weft), "run", "job.py", "k", *arguments], directory)

    print(f"{'':24}{'warp':>10}{'weft':>10}{'x warp':>10}")
    for name, time in warp_times.items():
        print(f"{name:24}{time:10.3f}{weft_times[name]:10.3f}{time / weft_times[name]:10.1f}")
    if cycles:
        print("\nWeft's resident memory as kernels are compiled, launched and dropped:", flush=True)
        subprocess.run([weft.with_name("latency"), SOURCE, str(cycles)], check=True)
